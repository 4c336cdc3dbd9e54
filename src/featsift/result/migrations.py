"""From each released format of result.json to the next."""

from typing import Any

import numpy as np

from featsift.data.dataset import Dataset
from featsift.data.outcomes import OUTCOMES
from featsift.errors import silenced
from featsift.runtime.arrays import NO_INDICES
from featsift.runtime.records import to_plain
from featsift.runtime.threads import use_threads


def _from_format_1(record: dict[str, Any]) -> dict[str, Any]:
    shares, model = record["read_shares"], record["model"]
    if model["kind"] == "linear":
        model = {"cutoff": None, "prevalence": None} | model
    else:
        model = _refitted(model, record["data"]["task"])
    steps = [] if shares is None else [{"name": "log-cpm", "shares": shares}]
    if found := record["evaluation"]:
        status = "signal" if found["has_signal"] else "none"
        record["evaluation"] = found | {
            "status": status,
            "cautions": [],
            "batches": [],
            "scheme": [],
        }
    absent_at_first = {"namesakes": None, "samples": None}
    return absent_at_first | record | {"format_version": 2, "steps": steps, "model": model}


def _refitted(stored: dict[str, Any], task: str) -> dict[str, Any]:
    """Format 1 held such a model as its training samples. tests/results pins what they give."""
    from featsift.panel.fitting import fit_model

    names, classes, training = stored["features"], stored["classes"], stored["training"]
    values = np.array(training["values"], dtype=np.float64)
    target = np.array(training["target"], dtype=np.float64 if classes is None else np.intp)
    if values.shape != (len(target), len(names)):
        raise ValueError("The model's training samples do not fit its features")
    levels = {names.index(name): np.array(own, object) for name, own in stored["levels"].items()}
    outcome = OUTCOMES[task](target, None, None if classes is None else np.array(classes))
    panel = Dataset(values, np.array(names, dtype=object), levels, NO_INDICES, outcome)
    with silenced(), use_threads(None):
        return to_plain(fit_model(stored["kind"], panel, stored["seed"]))


MIGRATIONS = {1: _from_format_1}
