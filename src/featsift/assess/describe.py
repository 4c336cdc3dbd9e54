"""What the data says about each chosen feature: its direction, its stand-ins, and leaks."""

from itertools import chain

import numpy as np
import pandas as pd

from featsift.data.dataset import Dataset
from featsift.data.prepare import standardise
from featsift.runtime.arrays import Floats, Indices, best_first
from featsift.runtime.threads import thread_map

STAND_IN_CORRELATION = 0.8
_MOST_STAND_INS = 5
# Finding stand-ins costs panel size times table size. Nobody reads them for a larger panel.
_MOST_FEATURES_WITH_STAND_INS = 500


def describe_panel(data: Dataset, panel: Indices, positive: int | None) -> pd.DataFrame:
    """One row per feature: `feature`, `direction`, `effect`, `stand_ins` and `may_leak`.

    The effect is the feature's correlation with the outcome, or with the class that it marks
    most clearly. Stand-ins are pairs of a name and a correlation, the strongest first.
    """
    values, owners = _unit_columns(data, panel)
    if data.classes is None:
        outcomes = data.target[:, None]
    else:
        marked = np.array([positive]) if data.n_classes == 2 else np.arange(data.n_classes)
        outcomes = (data.target[:, None] == marked).astype(np.float64)
    correlations = values.T @ _unit(outcomes - outcomes.mean(axis=0))
    stand_ins = _find_stand_ins(data, panel[:_MOST_FEATURES_WITH_STAND_INS])
    starts = np.searchsorted(owners, np.arange(len(panel) + 1))
    rows = []
    for place, column in enumerate(panel):
        own = correlations[starts[place] : starts[place + 1]]
        output, outcome = np.unravel_index(np.abs(own).argmax(), own.shape)
        effect = float(own[output, outcome])
        if column in data.levels:
            direction, effect = "differs by level", abs(effect)
        elif data.classes is None:
            direction = f"{'rises' if effect > 0 else 'falls'} with the outcome"
        else:
            label = data.classes[marked[outcome]]
            direction = f"{'higher' if effect > 0 else 'lower'} in {label}"
        similar = stand_ins[place] if place < len(stand_ins) else []
        rows.append(
            (data.names[column], direction, effect, similar, _may_leak(data, column, effect))
        )
    return pd.DataFrame(rows, columns=["feature", "direction", "effect", "stand_ins", "may_leak"])


def _unit(columns: Floats) -> Floats:
    lengths = np.linalg.norm(columns, axis=0)
    return columns / np.where(lengths > 0, lengths, 1)


def _unit_columns(data: Dataset, columns: Indices) -> tuple[Floats, Indices]:
    values, owners = standardise(data, columns)
    return _unit(values), owners


def _find_stand_ins(data: Dataset, panel: Indices) -> list[list[tuple[str, float]]]:
    # One matching level does not make two text columns alike, unless each has just two.
    many_levels = [column for column, levels in data.levels.items() if len(levels) > 2]
    simple = data.usable[~np.isin(data.usable, many_levels)]
    places = np.flatnonzero(np.isin(panel, simple))
    chosen, others = _one_output_each(data, panel[places]), simple[~np.isin(simple, panel)]

    def close_in(block: Indices) -> list[tuple[int, str, float]]:
        found = chosen.T @ _one_output_each(data, block)
        return [
            (places[row], data.names[block[i]], round(float(found[row, i]), 3))
            for row in np.flatnonzero(np.abs(found).max(axis=1) >= STAND_IN_CORRELATION)
            for i in best_first(np.abs(found[row]))[:_MOST_STAND_INS]
            if abs(found[row, i]) >= STAND_IN_CORRELATION
        ]

    best: list[list[tuple[str, float]]] = [[] for _ in panel]
    close = chain(*thread_map(close_in, data.split(others)))
    for place, name, correlation in sorted(close, key=lambda one: -abs(one[2])):
        if len(best[place]) < _MOST_STAND_INS:
            best[place].append((name, correlation))
    return best


def _one_output_each(data: Dataset, columns: Indices) -> Floats:
    values, owners = _unit_columns(data, columns)
    return values[:, np.unique(owners, return_index=True)[1]]


def _may_leak(data: Dataset, column: int, effect: float) -> bool:
    """Whether the feature looks like the outcome under another name."""
    if data.classes is None:
        return abs(effect) > 0.9999
    values = data.columns(np.array([column])).ravel()
    is_known = ~np.isnan(values)
    distinct, codes = np.unique(values[is_known], return_inverse=True)
    classes = data.target[is_known]
    n_pairs = len(np.unique(codes * data.n_classes + classes))
    is_few = column in data.levels or n_pairs == len(np.unique(classes))
    return 1 < n_pairs == len(distinct) and is_few
