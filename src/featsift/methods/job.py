"""What a selector hands to its search."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featsift.data.dataset import Dataset
from featsift.runtime.arrays import Indices


@dataclass(frozen=True, eq=False)
class Job:
    """The data, and the rules that every subset must follow.

    Attributes
    ----------
    candidates : ndarray
        The columns to choose among: usable and not kept.
    kept : ndarray
        The columns that are in every subset.
    max_size : int
        The most candidates in one subset.
    is_capped : bool
        Whether the user set `max_size`. If not, it is the number of candidates.
    is_size_given : bool
        Whether the user named the size, so that no work need go into choosing it.
    frame : DataFrame or None
        X as the user gave it, for a model of their own that needs the columns' own types.
    """

    data: Dataset
    candidates: Indices
    kept: Indices
    max_size: int
    is_capped: bool
    is_size_given: bool
    rng: np.random.Generator
    frame: pd.DataFrame | None = None
