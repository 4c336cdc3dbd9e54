"""A panel's model as plain data, and back."""

from typing import Any

import numpy as np

from featsift.assess.models import MODEL_KINDS, LinearRule, PanelModel
from featsift.data.dataset import Dataset
from featsift.data.prepare import Standardiser
from featsift.runtime.arrays import NO_INDICES


def store_model(model: PanelModel, panel: Dataset) -> dict[str, Any]:
    """A linear model's own numbers, or for any other model all that rebuilds it."""
    stored = {
        "kind": model.kind,
        "features": panel.names,
        "levels": {panel.names[column]: levels for column, levels in panel.levels.items()},
        "classes": panel.classes,
    }
    if not isinstance(model.rule, LinearRule):
        training = {"values": panel.columns(slice(None)).astype(np.float64), "target": panel.target}
        return stored | {"seed": model.seed, "training": training}
    scaler, rule = model.scaler, model.rule
    # In the data's own units, the formula can be used by hand.
    coefficients = rule.coefficients / scaler.spreads
    intercepts = rule.intercepts - coefficients @ scaler.centres
    if panel.n_classes == 2:
        coefficients, intercepts, stored["cutoff"] = coefficients[1:], intercepts[1:], 0.5
    terms = [
        {
            "feature": panel.names[owner],
            "level": None if level < 0 else panel.levels[owner][level],
            "if_missing": centre,
            "coefficients": weights,
        }
        for owner, level, centre, weights in zip(
            scaler.owners, scaler.levels, scaler.centres, coefficients.T, strict=True
        )
    ]
    return stored | {"terms": terms, "intercepts": intercepts}


def stored_levels(stored: dict[str, Any]) -> dict[int, Any]:
    place = stored["features"].index
    return {place(name): np.array(found, object) for name, found in stored["levels"].items()}


def is_whole(stored: dict[str, Any]) -> bool:
    """Whether a stored model has all its parts, in shapes that fit together."""
    try:
        width, classes = len(stored["features"]), stored["classes"]
        stored_levels(stored)
        if stored["kind"] == "linear":
            rule: Any = restore_model(stored).rule
            n_sums = len(classes) if classes else 1
            return rule.coefficients.shape[0] == n_sums and np.isfinite(rule.intercepts).all()
        values, target = (np.array(stored["training"][key], float) for key in ("values", "target"))
        is_known = stored["kind"] in MODEL_KINDS and isinstance(stored["seed"], int)
        return is_known and values.shape == (len(target), width)
    except (LookupError, TypeError, ValueError, AttributeError):
        return False


def restore_model(stored: dict[str, Any]) -> PanelModel:
    names, levels = stored["features"], stored["levels"]
    columns = np.arange(len(names))
    if stored["kind"] != "linear":
        classes = None if stored["classes"] is None else np.array(stored["classes"])
        values, target = (np.array(stored["training"][key], float) for key in ("values", "target"))
        target = target if classes is None else target.astype(np.intp)
        panel = Dataset(
            values, target, classes, np.array(names), stored_levels(stored), None, NO_INDICES
        )
        return PanelModel.fit(panel, columns, stored["kind"], stored["seed"])
    terms, places = stored["terms"], {name: place for place, name in enumerate(names)}
    centres = np.array([term["if_missing"] for term in terms])
    coefficients = np.array([term["coefficients"] for term in terms]).T
    intercepts = np.array(stored["intercepts"]) + coefficients @ centres
    if "cutoff" in stored:
        coefficients = np.concatenate([np.zeros_like(coefficients), coefficients])
        intercepts = np.array([0, intercepts[0]])
    scaler = Standardiser(
        columns=columns,
        owners=np.array([places[term["feature"]] for term in terms]),
        levels=np.array(
            [-1 if t["level"] is None else levels[t["feature"]].index(t["level"]) for t in terms]
        ),
        centres=centres,
        spreads=np.ones(len(terms)),
    )
    rule = LinearRule(coefficients, intercepts, stored.get("cutoff"))
    return PanelModel(scaler, rule, "linear", seed=0)
