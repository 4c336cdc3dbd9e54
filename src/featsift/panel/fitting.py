"""Fitting a model to a panel's columns."""

from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.svm import SVC, SVR

from featsift.data.dataset import Dataset
from featsift.data.folds import limit_rows
from featsift.data.outcomes import Outcome, Survival
from featsift.data.standardise import Standardiser
from featsift.errors import InputError
from featsift.learners.cox import fit_cox
from featsift.learners.estimator import check_estimator_suits, seeded
from featsift.methods.auto.projection import Projector
from featsift.methods.auto.reference import fit_reference
from featsift.panel.hazards import with_baseline
from featsift.panel.models import (
    AnyModel,
    EstimatorModel,
    ForestModel,
    KernelModel,
    LinearModel,
)
from featsift.panel.projected import fit_projected, linear_model, standardised
from featsift.runtime.arrays import Indices

# A support vector machine costs more than the square of its rows.
_KERNEL_ROWS = 3_000
_PROJECTED = "auto", "linear"


def check_model(model: Any, outcome: Outcome) -> None:
    if isinstance(outcome, Survival):
        if not isinstance(model, str) or model not in _PROJECTED:
            raise InputError(f"model is {model!r}, but a survival outcome gets a Cox model.")
    elif not isinstance(model, str):
        check_estimator_suits(model, outcome)
    elif model not in (kinds := [*_PROJECTED, *_FITS]):
        raise InputError(f"model is {model!r}. Pass one of {', '.join(kinds)}, or an estimator.")


def can_project(model: Any, data: Dataset) -> bool:
    """Whether this is one of the default models, and the rows give it something to learn."""
    is_default = isinstance(model, str) and model in _PROJECTED
    return is_default and len(data.usable) > 0 and not _has_one_class(data.outcome)


def make_projector(data: Dataset, kept: Indices) -> Projector:
    """A fixed seed keeps the panel of a deterministic method deterministic."""
    candidates = np.setdiff1d(data.usable, kept, assume_unique=True)
    return Projector(fit_reference(data.for_search(), kept, candidates, np.random.default_rng(0)))


def fit_model(model: Any, panel: Dataset, seed: int, kept: Collection[str] = ()) -> AnyModel:
    """Fit a kind of model, or a copy of an estimator, to the panel's columns and no others.

    The default models do not shrink the features that are named in `kept`.
    """
    columns, is_kept = np.arange(panel.n_features), np.isin(panel.names, list(kept))
    scaling, outcome = Standardiser.fit(panel, columns), panel.outcome
    if isinstance(outcome, Survival):
        values = scaling.transform(panel, np.float64)
        slopes = fit_cox(values, outcome.risk_sets, ~is_kept[scaling.owners])
        return with_baseline(linear_model(panel, scaling, slopes[None], np.zeros(1)), panel)
    if can_project(model, panel):
        projector = make_projector(panel, np.flatnonzero(is_kept))
        return fit_projected(projector, columns, seed, may_curve=model == "auto")
    is_default = isinstance(model, str) and model in _PROJECTED
    if is_default or not panel.n_features or _has_one_class(outcome):
        return _fit_constant(panel, scaling)
    if not isinstance(model, str):
        fitted = seeded(model, seed).fit(scaling.transform(panel, np.float64), outcome.labels)
        return EstimatorModel(estimator=fitted, **standardised(panel, scaling, seed))
    return _FITS[model](panel, scaling, seed)


def _has_one_class(outcome: Outcome) -> bool:
    return bool(outcome.n_classes and np.count_nonzero(outcome.counts) < 2)


def _fit_constant(panel: Dataset, scaling: Standardiser) -> LinearModel:
    outcome = panel.outcome
    intercepts = outcome.choose(
        classification=lambda: np.log(np.maximum(outcome.counts / outcome.n_rows, 1e-300)),
        regression=lambda: outcome.values.mean(keepdims=True),
    )()
    return linear_model(
        panel, scaling, np.zeros((len(intercepts), len(scaling.owners))), intercepts
    )


def _fit_kernel(panel: Dataset, scaling: Standardiser, seed: int) -> KernelModel:
    why = "The support vector machine compares all pairs of rows"
    panel = limit_rows(panel, _KERNEL_ROWS, np.random.default_rng(seed), why)
    values, outcome = scaling.transform(panel, np.float64), panel.outcome
    gamma = float(1 / (values.shape[1] * values.var() or 1))
    machine = outcome.choose(
        classification=SVC(C=3, gamma=gamma, class_weight="balanced", random_state=seed),
        regression=SVR(C=3, gamma=gamma),
    ).fit(values, outcome.target)
    # scikit-learn turns LIBSVM's margin round for two classes alone.
    unit, origin = (-1 if len(machine.n_support_) == 2 else 1), 0
    if isinstance(machine, SVR):
        unit, origin = outcome.values.std() or 1, outcome.values.mean()
    return KernelModel(
        gamma=gamma,
        vectors=machine.support_vectors_,
        ends=np.cumsum(machine.n_support_),
        duals=unit * machine.dual_coef_,
        intercepts=origin + unit * machine.intercept_,
        **standardised(panel, scaling, seed),
    )


def _fit_forest(panel: Dataset, scaling: Standardiser, seed: int) -> ForestModel:
    forest = panel.outcome.choose(
        classification=RandomForestClassifier(class_weight="balanced", random_state=seed),
        regression=RandomForestRegressor(max_features=1 / 3, random_state=seed),
    ).fit(scaling.transform(panel, np.float64), panel.outcome.values)
    trees = [member.tree_ for member in forest]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum(sizes) - sizes
    left, right, inputs, thresholds, values = (
        np.concatenate([getattr(tree, part) for tree in trees])
        for part in ("children_left", "children_right", "feature", "threshold", "value")
    )
    is_leaf, shifts = left < 0, np.repeat(roots, sizes)
    return ForestModel(
        roots=roots,
        left=np.where(is_leaf, -1, left + shifts),
        right=np.where(is_leaf, np.cumsum(is_leaf) - 1, right + shifts),
        inputs=inputs,
        thresholds=thresholds,
        leaves=values[is_leaf, 0],
        **standardised(panel, scaling, seed),
    )


_FITS: dict[str, Any] = {"kernel": _fit_kernel, "forest": _fit_forest}
