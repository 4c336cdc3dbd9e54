"""Selectors that give each feature a score and take the best."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from featsift.data.dataset import Dataset
from featsift.methods.base import Selector
from featsift.methods.diagnostics import Bars, Diagnostics
from featsift.methods.front import Front
from featsift.methods.job import Job
from featsift.methods.prefixes import prefix_front
from featsift.runtime.arrays import Floats, Indices, best_first
from featsift.runtime.threads import thread_map
from featsift.scores.classical import anova


@dataclass(kw_only=True, repr=False, eq=False)
class RankingSelector(Selector):
    """With no size given, takes the shortest prefix that neighbours cannot tell from the best.

    Attributes
    ----------
    scores_ : array of shape (n_features,)
        Higher is better. Of equal scores, the one with the higher F statistic comes first.
    """

    @abstractmethod
    def _scores(self, job: Job) -> Floats:
        """One score for every column of the job's data."""

    def _diagnostics(self) -> Diagnostics:
        return Diagnostics(bars=Bars.of(self))

    def _search(self, job: Job) -> Front:
        self.scores_ = self._scores(job)
        return prefix_front(job, _rank(job.data, job.candidates, self.scores_[job.candidates]))


def _rank(data: Dataset, columns: Indices, scores: Floats) -> Indices:
    """Best first. The F statistic orders equal scores, as thousands of columns may all score 0."""
    order = best_first(scores)
    equals_next = scores[order[:-1]] == scores[order[1:]]
    if not equals_next.any():
        return columns[order]
    tied = np.sort(order[np.append(equals_next, False) | np.append(False, equals_next)])
    strengths = np.zeros(len(columns))
    blocks = thread_map(lambda block: anova(data.take_columns(block)), data.split(columns[tied]))
    strengths[tied] = np.concatenate(blocks)
    return columns[np.lexsort((-strengths, -scores))]
