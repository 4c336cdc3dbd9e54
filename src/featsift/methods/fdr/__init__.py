"""The features that matter given the others, at a false discovery rate."""
