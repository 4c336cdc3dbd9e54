"""How far a correlation's tail is heavier than the normal one, by the saddlepoint approximation.

A skewed or mostly zero feature can meet a rare class or an outlying outcome by luck far more often
than the t distribution allows, and among thousands of features that is where the smallest p are.
The reference here is the outcome's own values, dealt to the rows at random.
"""

import numpy as np

from featsift.runtime.arrays import Floats
from featsift.runtime.kernels import summing_kernel

_STEP, _REACH = 0.05, 320
_MOST_STEPS, _SETTLED = 40, 1e-4


def cumulant_table(response: Floats) -> Floats:
    """The standardised values' cumulant generating function and two derivatives, on a grid."""
    values, counts = np.unique((response / response.std()).round(3), return_counts=True)
    values = values - counts @ values / counts.sum()
    powers = np.outer(np.arange(-_REACH, _REACH + 1) * _STEP, values)
    top = powers.max(axis=1)
    weights = np.exp(powers - top[:, None]) * counts / counts.sum()
    total = weights.sum(axis=1)
    mean = weights @ values / total
    return np.column_stack([top + np.log(total), mean, weights @ values**2 / total - mean**2])


@summing_kernel
def shrinkages(features: Floats, scores: Floats, table: Floats) -> Floats:
    """For rows of length 1 and their z-scores, the factor of at most 1 that makes each normal."""
    factors = np.ones(len(scores))
    for number in range(len(scores)):
        score, sign = abs(scores[number]), 1.0 if scores[number] > 0 else -1.0
        tilt, below, above = score, 0.0, np.inf
        height = curvature = 0.0
        for _ in range(_MOST_STEPS):
            level = slope = curvature = 0.0
            for value in features[number]:
                at = sign * tilt * value
                place = min(max(int(at / _STEP + _REACH + 0.5), 0), 2 * _REACH)
                offset = at - (place - _REACH) * _STEP
                bend = table[place, 2] if 0 < place < 2 * _REACH else 0.0
                level += table[place, 0] + offset * (table[place, 1] + offset * bend / 2)
                slope += sign * value * (table[place, 1] + offset * bend)
                curvature += value * value * bend
            height = tilt * score - level
            if abs(slope - score) < _SETTLED * score:
                break
            below, above = (tilt, above) if slope < score else (below, tilt)
            step = tilt + (score - slope) / max(curvature, 1e-12)
            tilt = min(step, 2 * tilt) if below < step < above else (below + above) / 2
        root = np.sqrt(2 * max(height, 1e-6))
        # Barndorff-Nielsen's form. The curvature vanishes at the range's end, but no tail does.
        normal = root + np.log(max(tilt * np.sqrt(max(curvature, 0.0)), 1.0) / root) / root
        factors[number] = min(max(normal, 0.1) / score, 1.0)
    return factors
