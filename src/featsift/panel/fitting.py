"""Fitting a model to a panel's columns."""

from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import BayesianRidge, LogisticRegression
from sklearn.svm import SVC, SVR

from featsift.data.dataset import Dataset
from featsift.data.folds import Fold, limit_rows, make_folds, sample_rows
from featsift.data.outcomes import Outcome, Survival
from featsift.data.standardise import Standardiser
from featsift.errors import InputError
from featsift.learners.cox import fit_cox
from featsift.learners.estimator import check_estimator_suits, seeded
from featsift.panel.hazards import with_baseline
from featsift.panel.models import (
    AnyModel,
    EstimatorModel,
    ForestModel,
    KernelModel,
    LinearModel,
    Term,
)
from featsift.runtime.arrays import NO_INDICES, Floats
from featsift.runtime.threads import thread_map

# A support vector machine costs more than the square of its rows.
_KERNEL_ROWS = 3_000
_CHOICE_ROWS = 600
_CHOICE_FOLDS = 3


def check_model(model: Any, outcome: Outcome) -> None:
    if isinstance(outcome, Survival):
        if not isinstance(model, str) or model not in {"auto", "linear", "cox"}:
            raise InputError(f"model is {model!r}, but a survival outcome gets a Cox model.")
    elif not isinstance(model, str):
        check_estimator_suits(model, outcome)
    elif model not in (kinds := ["auto", *_FITS]):
        raise InputError(f"model is {model!r}. Pass one of {', '.join(kinds)}, or an estimator.")


def fit_model(
    model: Any,
    panel: Dataset,
    seed: int,
    scaling: Standardiser | None = None,
    kept: Collection[str] = (),
) -> AnyModel:
    """Fit a kind of model, or a copy of an estimator, to all of the panel's columns.

    A Cox model does not shrink the features that are named in `kept`.
    """
    scaling = scaling or Standardiser.fit(panel, np.arange(panel.n_features))
    outcome = panel.outcome
    if isinstance(outcome, Survival):
        is_penalised = ~np.isin(panel.names, list(kept))[scaling.owners]
        slopes = fit_cox(scaling.transform(panel, np.float64), outcome.risk_sets, is_penalised)
        return with_baseline(linear_model(panel, scaling, slopes[None], np.zeros(1)), panel)
    if not panel.n_features or (outcome.n_classes and np.count_nonzero(outcome.counts) < 2):
        model = "linear"
    if not isinstance(model, str):
        fitted = seeded(model, seed).fit(scaling.transform(panel, np.float64), outcome.labels)
        return EstimatorModel(estimator=fitted, **_standardised(panel, scaling, seed))
    return _FITS[_settle(panel, scaling, seed) if model == "auto" else model](panel, scaling, seed)


def _settle(panel: Dataset, scaling: Standardiser, seed: int) -> str:
    """Linear, unless the kernel model beats it by a standard error."""
    rng = np.random.default_rng(seed)
    panel = panel.take_rows(sample_rows(panel.outcome, _CHOICE_ROWS, rng))
    outcome = panel.outcome
    if outcome.n_subjects <= _CHOICE_FOLDS:
        return "linear"

    def predict(fold: Fold) -> Floats:
        train, test = map(panel.take_rows, fold)
        models = (fit_model(kind, train, seed, scaling) for kind in ("linear", "kernel"))
        return np.array([model.predict(test).values for model in models])

    predicted, folds = np.zeros((2, panel.n_rows)), make_folds(outcome, _CHOICE_FOLDS, rng)
    for (_, test), found in zip(folds, thread_map(predict, folds), strict=True):
        predicted[:, test] = found
    gains = outcome.losses(predicted[0]) - outcome.losses(predicted[1])
    gain = gains @ outcome.weights
    spread = np.linalg.norm(np.bincount(outcome.subjects, (gains - gain) * outcome.weights))
    return "kernel" if gain > spread else "linear"


def _described(panel: Dataset) -> dict[str, Any]:
    classes = panel.outcome.classes
    return {
        "features": panel.names.tolist(),
        "levels": panel.named_levels,
        "classes": None if classes is None else classes.tolist(),
    }


def _standardised(panel: Dataset, scaling: Standardiser, seed: int) -> dict[str, Any]:
    trained = np.flatnonzero(panel.outcome.counts) if panel.outcome.n_classes else NO_INDICES
    return _described(panel) | {"scaling": scaling, "trained": trained, "seed": seed}


def linear_model(
    panel: Dataset, scaling: Standardiser, slopes: Floats, intercepts: Floats
) -> LinearModel:
    """From sums of z-scores, one for each class or outcome, to a formula in the data's units."""
    if is_pair := panel.outcome.n_classes == 2:
        slopes, intercepts = slopes[1:] - slopes[0], intercepts[1:] - intercepts[0]
    slopes = slopes / scaling.spreads
    terms = [
        Term(
            feature=panel.names[owner],
            level=None if level < 0 else panel.levels[owner][level],
            if_missing=centre,
            coefficients=weights,
        )
        for owner, level, centre, weights in zip(
            scaling.owners, scaling.levels, scaling.centres.tolist(), slopes.T.tolist(), strict=True
        )
    ]
    return LinearModel(
        terms=terms,
        intercepts=(intercepts - slopes @ scaling.centres).tolist(),
        cutoff=0.5 if is_pair else None,
        **_described(panel),
    )


def _fit_linear(panel: Dataset, scaling: Standardiser, seed: int) -> LinearModel:
    fit = panel.outcome.choose(classification=_logistic, regression=_ridge)
    return linear_model(panel, scaling, *fit(scaling.transform(panel, np.float64), panel.outcome))


def _ridge(values: Floats, outcome: Any) -> tuple[Floats, Floats]:
    if not values.shape[1]:
        return np.empty((1, 0)), np.array([outcome.centre])
    ridge, unit = BayesianRidge().fit(values, outcome.target), outcome.spread
    return unit * ridge.coef_[None], np.array([outcome.centre + unit * ridge.intercept_])


def _logistic(values: Floats, outcome: Any) -> tuple[Floats, Floats]:
    present = np.flatnonzero(outcome.counts)
    # A class with no training row can never win.
    slopes = np.zeros((outcome.n_classes, values.shape[1]))
    intercepts = np.where(outcome.counts, 0, -1e9)
    if len(present) > 1 and values.shape[1]:
        logistic = LogisticRegression(max_iter=1_000)
        logistic.fit(values, outcome.values, sample_weight=outcome.weights * outcome.n_rows)
        # Two classes get one row, for the second.
        fitted = present[-len(logistic.coef_) :]
        slopes[fitted], intercepts[fitted] = logistic.coef_, logistic.intercept_
    return slopes, intercepts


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
        **_standardised(panel, scaling, seed),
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
        **_standardised(panel, scaling, seed),
    )


_FITS: dict[str, Any] = {"linear": _fit_linear, "kernel": _fit_kernel, "forest": _fit_forest}
