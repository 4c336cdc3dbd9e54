"""The user's own cut-off between two classes."""

from typing import Literal, NamedTuple, Self, get_args

import numpy as np

from featsift.data.outcomes import Outcome, Predictions
from featsift.errors import InputError, notify, option
from featsift.runtime.arrays import Array, Floats
from featsift.runtime.records import Record

Aim = Literal["sensitivity", "specificity", "probability"]


class Threshold(Record):
    """A sample is called `positive`, a class number, if its score for that is over the `cutoff`.

    The cut-off was set for a `level` of the `aim`.
    """

    positive: int
    cutoff: float
    aim: Aim
    level: float

    def __post_init__(self) -> None:
        if self.positive not in {0, 1}:
            raise ValueError("A threshold is between two classes")

    def apply(self, found: Predictions) -> Predictions:
        is_positive = found.scores[..., self.positive] > self.cutoff
        return found._replace(values=np.where(is_positive, self.positive, 1 - self.positive))


class Goal(NamedTuple):
    """What a threshold is to achieve."""

    aim: Aim
    level: float
    positive: int

    @classmethod
    def parse(cls, threshold: str | float, outcome: Outcome, positive: int | None) -> Self:
        """From "specificity=0.9", "sensitivity=95%" or a probability."""
        if outcome.n_classes != 2 or positive is None:
            raise InputError(f"{option('threshold')} needs an outcome of two classes.")
        name, _, text = str(threshold).lower().rpartition("=")
        aims = [aim for aim in get_args(Aim) if aim.startswith(name.strip() or "probability")]
        level = _read_share(text)
        if len(aims) != 1 or level is None:
            raise InputError(
                f"{option('threshold', threshold)} is not understood. Pass specificity=0.9, "
                "sensitivity=0.9, or a probability between 0 and 1."
            )
        goal = cls(aims[0], level, positive)
        if goal.needs_scores and (n_rows := goal._judged(outcome).sum()) < level / (1 - level):
            notify(
                f"{n_rows} samples are too few to set a {goal.aim} of {level:.4g}. The threshold "
                f"is set beyond all of them, for about {n_rows / (n_rows + 1):.0%}."
            )
        return goal

    @property
    def needs_scores(self) -> bool:
        return self.aim != "probability"

    def _judged(self, outcome: Outcome) -> Array:
        return (outcome.values == self.positive) == (self.aim == "sensitivity")

    def meet(self, scores: Floats, outcome: Outcome) -> Threshold:
        """From held-out scores, of shape (n_repeats, n_rows, 2)."""
        cutoff = self.level
        if self.needs_scores:
            # Turned round, a sensitivity is a specificity.
            sign, judged = 1 if self.aim == "specificity" else -1, self._judged(outcome)
            own, n_rows = sign * scores[..., self.positive], judged.sum()
            # A new sample falls under the k-th lowest of n with a chance of k / (n + 1).
            share = min(self.level * (n_rows + 1) / n_rows, 1)
            weights = np.broadcast_to(outcome.error_weights[judged] + 1e-15, own[:, judged].shape)
            last = np.quantile(own[:, judged], share, method="inverted_cdf", weights=weights)
            # Halfway to the next score, so that no rounding can move a tied sample across.
            cutoff = sign * float(last + own[own > last].min(initial=max(sign, 0))) / 2
        return Threshold(self.positive, cutoff, self.aim, self.level)


def read_prevalence(prevalence: str | float, positive: int | None) -> float:
    if positive is None:
        raise InputError(f"{option('prevalence')} needs classes, one of which is the positive.")
    if (share := _read_share(prevalence)) is None:
        raise InputError(
            f"{option('prevalence', prevalence)} must lie between 0 and 1, such as 0.05 or 5%."
        )
    return share


def _read_share(text: str | float) -> float | None:
    """A number between 0 and 1, perhaps as a percentage. None for anything else."""
    number, percent, rest = str(text).strip().partition("%")
    try:
        share = float(number) / (100 if percent else 1)
    except ValueError:
        return None
    return share if 0 < share < 1 and not rest else None
