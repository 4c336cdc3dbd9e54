"""One number per feature. Each score is `f(X, y)`, so `SelectKBest(mic)` works."""

from featsift.scores.classical import anova
from featsift.scores.mic import mic

__all__ = ["anova", "mic"]
