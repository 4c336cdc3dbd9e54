"""The selector that ranks features by a score function."""

from dataclasses import dataclass

from featsift import scores
from featsift.runtime.arrays import Floats
from featsift.scores.base import ScoreFunction, score_columns
from featsift.search.job import Job
from featsift.selectors.ranking import RankingSelector


@dataclass(kw_only=True, repr=False, eq=False)
class Filter(RankingSelector):
    """Ranks the features by a score, and takes the best.

    Parameters
    ----------
    score_func : str or callable, default="anova"
        The name of a function in `featsift.scores`, or any `f(X, y)` that returns one number per
        column, higher being better.
    """

    score_func: str | ScoreFunction = "anova"

    def _check_options(self) -> None:
        super()._check_options()
        if not callable(self.score_func):
            self._check_choice("score_func", scores.__all__)

    def _scores(self, job: Job) -> Floats:
        score = self.score_func if callable(self.score_func) else getattr(scores, self.score_func)
        return score_columns(score, job.data)
