"""A Cox model for each feature, with a baseline hazard for each batch."""

import numpy as np

from featsift.data.outcomes.risk_sets import RiskSets
from featsift.data.outcomes.survival import Survival
from featsift.learners.cox import fit_cox
from featsift.runtime.arrays import Floats

# A Newton step that is this short, per standard deviation, leaves an error of about its square.
_SETTLED, _LONGEST_STEP, _MOST_STEPS = 0.15, 1.0, 12
# Up to here, one matrix product gives the risk sets' means sooner than running sums do.
_ROWS_FOR_A_PRODUCT = 500


class Hazards:
    """The kept columns' own risks are fitted once, and are an offset in every feature's model."""

    def __init__(self, outcome: Survival, kept: Floats) -> None:
        self._sets = sets = RiskSets(outcome.events, outcome.times, outcome.batches)
        self._offsets = kept @ fit_cox(kept, sets, np.zeros(kept.shape[1], bool))
        self._expected = sets.expected(self._offsets)
        self.residuals = outcome.events - self._expected
        is_small = outcome.n_rows <= _ROWS_FOR_A_PRODUCT
        shares = sets.means(np.eye(outcome.n_rows), self._offsets) if is_small else None
        self._shares = None if shares is None else shares.astype(np.float32)

    def _means(self, values: Floats) -> Floats:
        if self._shares is None:
            return self._sets.means(values, self._offsets)
        return self._shares @ values.astype(np.float32)

    def fit(self, values: Floats) -> Floats:
        """Rows of log hazard ratios and standard errors, for complete, standardised columns."""
        means = self._means(values)
        information = self._expected @ np.square(values) - np.einsum("ij,ij->j", means, means)
        with np.errstate(invalid="ignore", divide="ignore"):
            slopes = np.clip(self.residuals @ values / information, -_LONGEST_STEP, _LONGEST_STEP)
            moving = np.flatnonzero(np.abs(slopes) > _SETTLED)
            for _ in range(_MOST_STEPS):
                part = values[:, moving]
                risks = part * slopes[moving] + self._offsets[:, None]
                gradients, information[moving] = self._sets.derivatives(part, risks)
                steps = np.clip(gradients / information[moving], -_LONGEST_STEP, _LONGEST_STEP)
                slopes[moving] += steps
                if not len(moving := moving[np.abs(steps) > _SETTLED / 5]):
                    break
            return np.array([slopes, information**-0.5])
