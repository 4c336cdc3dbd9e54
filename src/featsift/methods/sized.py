"""Selectors that put features in order, and have their own rule for how many to take."""

from abc import abstractmethod
from dataclasses import dataclass

from featsift.methods.base import Selector
from featsift.methods.front import Front
from featsift.methods.job import Job
from featsift.methods.prefixes import prefix_front
from featsift.runtime.arrays import Indices


@dataclass(kw_only=True, repr=False, eq=False)
class SelfSizedSelector(Selector):
    """The front shows what each further feature buys, but does not choose the size."""

    @abstractmethod
    def _rank(self, job: Job) -> tuple[Indices, int]:
        """Candidates, best first, and how many of them the method takes."""

    def _search(self, job: Job) -> Front:
        ranking, count = self._rank(job)
        self._own_size = len(job.kept) + min(count, job.max_size)
        return prefix_front(job, ranking, count)

    def _choose(self) -> Indices:
        return self.front_.subset(self._own_size)
