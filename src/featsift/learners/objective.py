"""What a search may ask of the data."""

from abc import ABC, abstractmethod

import numpy as np

from featsift.runtime.arrays import Floats, Indices, Masks


class Objective(ABC):
    """The error of a batch of subsets. It stands between a search and the data.

    Attributes
    ----------
    columns : ndarray
        The space being searched: bit j of a mask stands for the data's column `columns[j]`.
    kept : ndarray
        Columns that belong to every subset, and have no bit.
    measure : str
        What the errors are, in words.
    noisy : bool
        Whether a mask's error changes between calls. A noisy objective is never cached.
    """

    columns: Indices
    kept: Indices
    measure: str
    noisy = False

    @abstractmethod
    def __call__(self, masks: Masks) -> Floats:
        """One error per mask, lower being better. NaN marks a failure."""

    def single_errors(self, bits: range) -> Floats:
        """The error of each mask that has just one of these consecutive bits on."""
        return self(np.eye(len(bits), len(self.columns), bits.start, dtype=bool))

    def standard_errors(self, masks: Masks) -> Floats:
        """How far each error might move on other samples."""
        return np.zeros(len(masks))

    def subset(self, mask: Masks) -> Indices:
        """The data's columns that one mask stands for, kept ones included, sorted."""
        return np.sort(np.concatenate([self.kept, self.columns[mask]]))
