"""The two lists as a saved result holds them, which is why this imports little."""

from typing import Literal, TypeAlias

from featsift.assess.findings import ChosenFeature
from featsift.runtime.arrays import Array
from featsift.runtime.records import Record

# The q-value under which a feature counts as associated.
ASSOCIATED = 0.05

Standing: TypeAlias = Literal["matters", "one of a set", "useful only", "kept"]


class RealSet(Record):
    """At least one of the `features`, likeliest first, matters with this `probability`."""

    features: list[str]
    probability: float
    q: float


class Association(Record):
    """A row of associations.csv. `x` is its place on the volcano plot."""

    effect: float
    low: float
    high: float | None
    p: float
    q: float
    measure: str
    x: float
    # The class or level whose effect it is, where there are several.
    of: str | None


class Lists(Record, kw_only=True):
    """What matters given the others, and a digest of what is associated on its own.

    Attributes
    ----------
    rows : dict
        The associations of the curve's panels, the sets' first features and the `strongest`.
    points : array of shape (n_points, 2)
        The volcano plot's x and -log10 p, less the points that others would hide.
    cutoff : float or None
        The largest p whose q is under `ASSOCIATED`.
    units : str
        What counted as an independent sample.
    """

    fdr: float
    sets: list[RealSet]
    n_tested: int
    n_associated: int
    strongest: list[str]
    rows: dict[str, Association]
    axis: str
    points: Array
    cutoff: float | None
    units: Literal["rows", "means", "matched", "random intercept"]
    allowed_for: list[str]
    preparation: str
    is_moderated: bool
    is_doubtful: bool

    def standing(self, row: ChosenFeature) -> Standing:
        """Where a feature of the panel stands on the list."""
        if row.kept:
            return "kept"
        own = next((one.features for one in self.sets if row.feature in one.features), [])
        return "useful only" if not own else "matters" if len(own) == 1 else "one of a set"
