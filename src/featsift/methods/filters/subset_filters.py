"""CFS and consistency: filters that rate whole subsets."""

from dataclasses import dataclass, replace

import numpy as np

from featsift.errors import listed, notify
from featsift.methods.base import Selector
from featsift.methods.filters.cfs import run_cfs
from featsift.methods.filters.consistency import run_consistency
from featsift.methods.front import Front
from featsift.methods.job import Job
from featsift.methods.prefixes import prefix_front
from featsift.runtime.arrays import Indices, best_first
from featsift.scores.classical import anova


@dataclass(kw_only=True, repr=False, eq=False)
class CFS(Selector):
    """Correlation-based feature selection: related to the target, and not to each other.

    The subset is that of Weka's `CfsSubsetEval` with best-first search, for classes or a
    regression. The front holds its features in order of addition. A size limit ends the search
    early; it never adds features that CFS would not take.

    Parameters
    ----------
    locally_predictive : bool, default=True
        After the search, add each feature that is more related to the target than to any chosen
        feature.

    Attributes
    ----------
    merit_ : float
        The merit that the search reached, before the locally predictive features were added.
    """

    locally_predictive: bool = True

    _to_be_faster = "Set max_features."

    def _check_options(self) -> None:
        super()._check_options()
        self._check_choice("locally_predictive", [True, False])

    def _search(self, job: Job) -> Front:
        added, self.merit_ = run_cfs(job, locally_predictive=self.locally_predictive)
        return _never_empty(job, added, "CFS")


@dataclass(kw_only=True, repr=False, eq=False)
class Consistency(Selector):
    """A small subset on whose bins rows of different classes seldom agree.

    The subset is that of Weka's `ConsistencySubsetEval` with best-first search. It needs classes.
    The front holds its features in order of addition. A size limit ends the search early; it
    never adds features that the search would not take.

    Attributes
    ----------
    merit_ : float
        The share of rows whose class is the commonest among the rows with the same bins.
    """

    tasks = ("classification",)
    _to_be_faster = CFS._to_be_faster

    def _search(self, job: Job) -> Front:
        data = job.data
        # A column whose levels seldom repeat is consistent with any target.
        texts, most = job.candidates[data.is_text[job.candidates]], max(data.n_rows / 2, 2)
        near_ids = [column for column in texts if len(data.levels[column]) > most]
        if 0 < len(near_ids) < len(job.candidates):
            notify(f"Consistency skips {listed(data.names[near_ids])}, whose levels seldom repeat.")
            data = replace(data, ids=np.union1d(data.ids, near_ids))
            job = replace(job, data=data, candidates=np.setdiff1d(job.candidates, near_ids))
        added, self.merit_ = run_consistency(job)
        return _never_empty(job, added, "Consistency")


def _never_empty(job: Job, added: Indices, method: str) -> Front:
    if len(added) or len(job.kept):
        return prefix_front(job, added, len(added))
    notify(
        f"{method} found no feature that tells anything about the target. "
        "It returns the one with the highest F statistic, which may well be noise."
    )
    return prefix_front(job, job.candidates[best_first(anova(job.data)[job.candidates])[:1]], 1)
