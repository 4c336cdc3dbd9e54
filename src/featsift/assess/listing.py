"""Both lists for a study."""

from typing import Any

import numpy as np
import pandas as pd

from featsift.assess.associations.effects import DIFFERENCE
from featsift.assess.associations.table import Associations, associate
from featsift.assess.dispatch import Stopped
from featsift.assess.lists import ASSOCIATED, Association, Lists, RealSet
from featsift.assess.study import FinalFit, Study
from featsift.data.units import Units
from featsift.design.review import Design
from featsift.io import Table
from featsift.methods.fdr.discoveries import FeatureSet, discover
from featsift.methods.fdr.selector import DEFAULT_FDR, FDRSelector
from featsift.panel.training import Training
from featsift.runtime.arrays import Array, Floats, best_first
from featsift.runtime.progress import should_stop

_N_STRONGEST, _MOST_ROWS = 10, 200
# Differences are compared as they are if most features' spreads lie within this ratio.
_LIKE_SPREADS = 20
_VOLCANO_CELLS = 100, 70
# Beside another method the list is an extra, which must cost little.
_SAMPLED_ROWS = 5_000
_LEAST_P = 1e-300


def make_lists(study: Study, final: FinalFit, source: Table) -> tuple[Lists, pd.DataFrame]:
    """The lists, and the whole table of associations."""
    design, training = study.design, final.training
    selection, names = training.selection, training.data.names
    is_logged = source.read_shares is not None
    found = associate(design, selection.kept, study.panel.prepare, study.positive, is_logged)
    fdr, sets = _real_sets(design, training)
    if should_stop():
        raise Stopped
    table = found.table
    p, is_associated = table["p"].to_numpy(), (table["q"] < ASSOCIATED).to_numpy()
    axis, x = _volcano_axis(table)
    associated = np.flatnonzero(is_associated)
    strongest = associated[best_first(-p[associated])[:_N_STRONGEST]]
    panels = [selection.chosen, *(selection.front.subsets if selection.front else ())]
    shown = [
        *pd.unique(np.concatenate(panels))[:_MOST_ROWS],
        *(one.columns[0] for one in sets),
        *strongest,
    ]
    lists = Lists(
        fdr=fdr,
        sets=[RealSet(names[one.columns].tolist(), one.probability, one.q) for one in sets],
        n_tested=int(np.count_nonzero(~np.isnan(p))),
        n_associated=len(associated),
        strongest=names[strongest].tolist(),
        rows=_rows(table.iloc[shown].assign(x=x[shown])),
        axis=axis,
        points=_thin(x, -np.log10(np.maximum(p, _LEAST_P))),
        cutoff=float(p[associated].max()) if len(associated) else None,
        units=_name_units(found.units),
        allowed_for=_allowed_for(found, names[selection.kept].tolist()),
        preparation=found.scale.description,
        is_moderated=found.is_moderated,
        is_doubtful=bool(design.doubts),
    )
    if "symbol" in source.annotations:
        table.insert(0, "symbol", source.annotations["symbol"].reindex(table.index))
    return lists, table


def _real_sets(design: Design, training: Training) -> tuple[float, list[FeatureSet]]:
    selector, kept = training.selection.selector, training.selection.kept
    if isinstance(selector, FDRSelector):
        return selector.fdr, selector.discovery_.at(selector.fdr)
    candidates = np.setdiff1d(training.data.usable, kept, assume_unique=True)
    found = discover(
        design.for_tests(training.data),
        candidates,
        kept,
        np.random.default_rng(training.seed),
        _SAMPLED_ROWS,
    )
    return DEFAULT_FDR, found.at(DEFAULT_FDR)


def _volcano_axis(table: pd.DataFrame) -> tuple[str, Floats]:
    """The effects, in standard deviations if the features' units differ."""
    effects, spreads = table["effect"].to_numpy(), table["spread"].to_numpy()
    measures = table["measure"][~np.isnan(effects)].value_counts()
    measure = str(measures.idxmax())
    if measure != DIFFERENCE or not measures.any():
        return measure, effects
    low, high = np.nanquantile(spreads, [0.02, 0.98])
    return (
        (measure, effects)
        if high < _LIKE_SPREADS * low
        else (f"{measure}, in SDs", effects / spreads)
    )


def _rows(table: pd.DataFrame) -> dict[str, Association]:
    rows = {}
    for row in table[np.isfinite(table["x"])].reset_index().to_dict("records"):
        parts = [str(row[name]) for name in ("level", "class") if pd.notna(row.get(name))]
        own = {name: row[name] for name in ("effect", "low", "p", "q", "measure", "x")}
        high = row["high"] if np.isfinite(row["high"]) else None
        rows[row["feature"]] = Association(**own, high=high, of=" in ".join(parts) or None)
    return rows


def _thin(x: Floats, y: Floats) -> Array:
    """One point for each cell of a grid that is about as fine as the plot's dots."""
    points = np.column_stack([x, y])[np.isfinite(x + y)]
    if not len(points):
        return points
    extents = np.maximum(np.ptp(points, axis=0), 1e-300)
    cells = ((points - points.min(axis=0)) / extents * _VOLCANO_CELLS).astype(np.intp)
    points = points[~pd.Index(cells @ [_VOLCANO_CELLS[1] + 1, 1]).duplicated()]
    return np.array([float(f"{value:.4g}") for value in points.flat]).reshape(-1, 2)


def _name_units(units: Units) -> Any:
    if units.are_rows or units.are_means:
        return "rows" if units.are_rows else "means"
    return "matched" if units.are_matched else "random intercept"


def _allowed_for(found: Associations, kept: list[str]) -> list[str]:
    return ["the batch"] * (found.scale.data.outcome.batches is not None) + kept
