"""Recognising a model's training samples when they come back as a new cohort."""

from hashlib import blake2b

import numpy as np

from featsift.data.dataset import Dataset


def sample_prints(panel: Dataset, sample_ids: list[str]) -> list[str]:
    """A short hash of each sample's id and its values."""
    return [
        blake2b(name.encode() + row, digest_size=6).hexdigest()
        for name, row in zip(sample_ids, _rows(panel), strict=True)
    ]


def training_prints(panel: Dataset, sample_ids: list[str]) -> list[str]:
    """None if the values repeat so often that a stranger with the same row number could match."""
    is_telling = len(set(_rows(panel))) > panel.n_rows / 2
    return sorted(sample_prints(panel, sample_ids)) if is_telling else []


def _rows(panel: Dataset) -> list[bytes]:
    # In float32, a value is the same after a trip through a text file.
    with np.errstate(over="ignore"):
        values = panel.columns(slice(None)).astype("<f4")
    return [row.tobytes() for row in np.nan_to_num(values)]
