"""The kinds of outcome. Other code asks the outcome, and does not branch on its kind."""

from featsift.data.outcomes.base import Estimate, Outcome, Predictions
from featsift.data.outcomes.classes import Classes
from featsift.data.outcomes.measurement import Measurement
from featsift.data.outcomes.survival import Survival

OUTCOMES: dict[str, type[Outcome]] = {kind.task: kind for kind in (Classes, Measurement, Survival)}

__all__ = ["OUTCOMES", "Classes", "Estimate", "Measurement", "Outcome", "Predictions", "Survival"]
