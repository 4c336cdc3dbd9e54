"""What an assessment says of a feature. A saved result holds these, so they import little."""

from featsift.runtime.records import Record


class StandIn(Record):
    feature: str
    correlation: float


class ChosenFeature(Record, kw_only=True):
    """`effect` is the correlation with the outcome, or with the class that it marks most clearly.

    `frequency` is the share of the folds that chose it, if there were any.
    """

    feature: str
    frequency: float | None = None
    direction: str
    effect: float
    stand_ins: list[StandIn]
    may_leak: bool
    kept: bool
