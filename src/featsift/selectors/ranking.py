"""Selectors that give each feature a score and take the best."""

from abc import abstractmethod
from dataclasses import dataclass

from featsift.runtime.arrays import Floats, best_first
from featsift.search.front import Front
from featsift.search.job import Job
from featsift.search.prefixes import prefix_front
from featsift.selectors.base import Selector


@dataclass(kw_only=True, repr=False, eq=False)
class RankingSelector(Selector):
    """With no size given, takes the shortest prefix that neighbours cannot tell from the best.

    Attributes
    ----------
    scores_ : array of shape (n_features,)
        Higher is better.
    """

    @abstractmethod
    def _scores(self, job: Job) -> Floats:
        """One score for every column of the job's data."""

    def _search(self, job: Job) -> Front:
        self.scores_ = self._scores(job)
        return prefix_front(job, job.candidates[best_first(self.scores_[job.candidates])])
