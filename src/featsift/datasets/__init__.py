"""Tables to try methods on."""

from featsift.datasets.synthetic import (
    SYNTHSELECT,
    Synthetic,
    make_psefs_regression,
    make_synthselect,
)

__all__ = ["SYNTHSELECT", "Synthetic", "make_psefs_regression", "make_synthselect"]
