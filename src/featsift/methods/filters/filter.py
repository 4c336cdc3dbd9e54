"""The selector that ranks features by a score function."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featsift import scores
from featsift.errors import notify
from featsift.methods.job import Job
from featsift.methods.ranking import RankingSelector
from featsift.runtime.arrays import NO_INDICES, Floats, Indices
from featsift.scores.base import ScoreFunction, score_columns

_RANDOM = (scores.forest_importance, scores.mutual_info)
_BINNED = (scores.chi_squared, scores.info_gain, scores.significance)


@dataclass(kw_only=True, repr=False, eq=False)
class Filter(RankingSelector):
    """Ranks the features by a score, and takes the best.

    With no size given, it takes the fewest whose leave-one-out neighbour error is within one
    standard error of the best.

    Parameters
    ----------
    score_func : str or callable, default="anova"
        The name of a function in `featsift.scores`, or any `f(X, y)` that returns one number per
        column, higher being better.

    Attributes
    ----------
    scores_ : array of shape (n_features,)
    """

    score_func: str | ScoreFunction = "anova"
    _uncut = NO_INDICES

    @property
    def _function(self) -> Any:
        return self.score_func if callable(self.score_func) else getattr(scores, self.score_func)

    def takes(self, task: str) -> bool:
        return task == "classification" if self._function in _BINNED else super().takes(task)

    def _check_options(self) -> None:
        super()._check_options()
        if not callable(self.score_func):
            self._check_choice("score_func", scores.__all__)

    def _scores(self, job: Job) -> Floats:
        score = self._function
        if score in _RANDOM:
            return score(job.data, random_state=job.rng)
        found = score_columns(score, job.data)
        self._uncut = job.candidates[found[job.candidates] == 0]
        return found

    def _choose(self) -> Indices:
        chosen = super()._choose()
        # Features that the score itself cannot see only fill a size that was asked for.
        n_seen = len(chosen) - np.isin(chosen, self._uncut).sum()
        is_binned = self._function in _BINNED
        return self.front_.subset(max(n_seen, self.front_.sizes[0])) if is_binned else chosen

    def _select(self, size: int | None) -> None:
        super()._select(size)
        if self._function in _BINNED and (n_uncut := self.support_[self._uncut].sum()):
            notify(
                f"{n_uncut} of the chosen features score 0, as no cut of their values tells the "
                "classes apart. They were taken by their F statistic."
            )


@dataclass(kw_only=True, repr=False, eq=False)
class ForestImportance(RankingSelector):
    """A `Filter` on the features' importance in a random forest.

    Parameters
    ----------
    n_estimators : int, default=100
    """

    n_estimators: int = 100

    def _scores(self, job: Job) -> Floats:
        return scores.forest_importance(
            job.data, n_estimators=self.n_estimators, random_state=job.rng
        )
