"""Recognising a model's training samples when they come back as a new cohort."""

from hashlib import blake2b

import numpy as np

from featsift.data.dataset import Features
from featsift.runtime.arrays import Array, Floats
from featsift.runtime.records import Record

# A few rounded values can agree by chance, and so few samples could hardly move a score.
_SHARE_BY_CHANCE = 0.02


class SampleHashes(Record):
    with_ids: bool
    hashes: list[str]


def remember_samples(panel: Features, sample_ids: list[str]) -> SampleHashes | None:
    """A short hash of each sample, unless strangers would often have the same.

    Values alone are enough if they tell the samples apart with a feature to spare. Otherwise the id
    must match too.
    """
    values = _values(panel)
    if _distinct_share(values) <= 0.5:
        return None
    most_varied = np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0), axis=0).argmax()
    with_ids = _distinct_share(np.delete(values, most_varied, axis=1)) < 0.9
    return SampleHashes(with_ids=with_ids, hashes=sorted(_hashes(values, sample_ids, with_ids)))


def find_training_samples(
    cohort: Features, sample_ids: list[str], remembered: SampleHashes | None
) -> Array:
    if not remembered:
        return np.zeros(cohort.n_rows, dtype=bool)
    hashes = _hashes(_values(cohort), sample_ids, remembered.with_ids)
    is_known = np.isin(hashes, remembered.hashes)
    return is_known & (is_known.mean() > _SHARE_BY_CHANCE)


def _values(panel: Features) -> Floats:
    # In float32, a value is the same after a trip through a text file.
    with np.errstate(over="ignore"):
        return np.nan_to_num(panel.columns(slice(None)).astype("<f4"))


def _distinct_share(values: Floats) -> float:
    return len({row.tobytes() for row in values}) / len(values)


def _hashes(values: Floats, sample_ids: list[str], with_ids: bool) -> list[str]:
    return [
        blake2b(name.encode() * with_ids + row.tobytes(), digest_size=6).hexdigest()
        for name, row in zip(sample_ids, values, strict=True)
    ]
