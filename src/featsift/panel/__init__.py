"""The fitted panel: preparation, then selection, then a model."""
