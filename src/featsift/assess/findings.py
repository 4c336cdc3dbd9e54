"""Parts of an assessment that a saved result holds, and which therefore import little."""

from typing import Literal, TypeAlias

from featsift.runtime.arrays import Array, Indices
from featsift.runtime.records import Record

Status: TypeAlias = Literal["signal", "none", "doubtful"]
NO_PANEL = "No feature was chosen, so the model predicts the same for every sample."
# What every later prediction says first.
CAVEATS = {
    "none": "This panel was no better than chance on held-out samples. Do not rely on it.",
    "doubtful": "This panel's status is doubtful: the design of its study may explain it.",
}


class BatchScore(Record):
    """Its error is None if the outcome does not vary within it."""

    batch: str
    n_samples: int
    error: float | None
    interval: tuple[float, float] | None
    measures: dict[str, float]


class MeanSpectrum(Record):
    """For each of the `groups` of samples, its `means` at these `places` among the `channels`."""

    channels: list[str]
    places: Indices
    groups: list[str]
    means: Array


class StandIn(Record):
    feature: str
    correlation: float


class ChosenFeature(Record, kw_only=True):
    """`effect` is the correlation with the outcome, or with the class that it marks most clearly.

    `frequency` is the share of the folds that chose it, if there were any. `effect_size` is the
    feature's own `effect_measure`, such as "odds ratio per SD".
    """

    feature: str
    frequency: float | None = None
    direction: str
    effect: float
    stand_ins: list[StandIn]
    may_leak: bool
    kept: bool
    effect_measure: str | None = None
    effect_size: float | None = None
