"""result.json: everything that a run found, as plain data. docs/results.md gives the format."""

import json
import math
import platform
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featsift.assess.evaluation import Evaluation
from featsift.assess.study import Study
from featsift.assess.tasks import Record
from featsift.data.features import listed
from featsift.data.readers import Table
from featsift.errors import InputError
from featsift.report.samples import remember_samples
from featsift.report.scale import describe_scales
from featsift.report.stored_model import is_whole, store_model

FORMAT = "featsift-result"
FORMAT_VERSION = 1
# What a prediction reads, beside the model.
_NEEDED = {
    "versions": {"scikit-learn"},
    "data": {"target", "group", "positive", "log_cpm"},
    "scales": set(),
    "model": set(),
}


@dataclass(frozen=True)
class Provenance:
    """How a run was started."""

    command: str
    source: str
    method: str
    seed: int


def plain(value: Any) -> Any:
    """Nested arrays and numbers as lists and numbers that JSON can hold. NaN becomes None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if value is None or isinstance(value, str | int | float) else repr(value)


def library_versions() -> dict[str, str]:
    libraries = "featsift", "numpy", "scipy", "scikit-learn", "numba"
    return {name: version(name) for name in libraries} | {"python": platform.python_version()}


def make_record(
    table: Table,
    study: Study,
    evaluation: Evaluation | None,
    provenance: Provenance,
    notes: list[str],
    is_partial: bool,
) -> Record:
    data, selector, positive = study.data, study.selection.selector, study.positive_code
    assert study.final_model is not None  # Our selectors never return an empty panel.
    features = (study.features if evaluation is None else evaluation.features).copy()
    features["stand_ins"] = [
        [{"feature": name, "correlation": correlation} for name, correlation in pairs]
        for pairs in features["stand_ins"]
    ]
    features["kept"] = np.isin(study.selection.chosen, study.selection.kept)
    front = _front(study, evaluation)
    named = {name for row in front for name in row["features"]}
    named |= {other["feature"] for others in features["stand_ins"] for other in others}
    record = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": library_versions(),
        "command": provenance.command,
        "seed": provenance.seed,
        "partial": is_partial,
        "notes": notes,
        "data": {
            "source": provenance.source,
            "n_samples": data.n_rows,
            "n_features": data.n_features,
            "target": None if table.y is None else table.y.name,
            "task": data.task,
            "classes": data.classes,
            "class_counts": data.class_counts if data.is_classification else None,
            "group": None if table.groups is None else table.groups.name,
            "n_groups": None if data.groups is None else data.subjects.max() + 1,
            "positive": None if positive is None else np.asarray(data.classes)[positive],
            "log_cpm": table.read_shares is not None,
        },
        "method": {
            "name": provenance.method,
            "options": selector.get_params(deep=False),
            "route": getattr(selector, "route_", None),
            "measure": selector.front_.measure,
        },
        "panel": features.to_dict(orient="records"),
        "front": front,
        "annotations": _annotations(table.annotations, named),
        "evaluation": None if evaluation is None else _evaluation(evaluation, study),
        "model": store_model(study.final_model, study.panel),
        "scales": describe_scales(study.panel),
        "read_shares": table.read_shares,
        "namesakes": {n: table.namesakes[n] for n in study.panel.names if n in table.namesakes},
        "samples": remember_samples(study.panel, table.sample_ids),
    }
    return plain(record)


def _front(study: Study, evaluation: Evaluation | None) -> list[Record]:
    front, chosen = study.selection.selector.front_, study.selection.chosen
    rows = {row["size"]: row for row in front.to_frame().to_dict(orient="records")}
    rows.setdefault(len(chosen), {"size": len(chosen), "optimistic_error": None})
    rows[len(chosen)]["features"] = study.data.names[chosen].tolist()
    held_out = {} if evaluation is None else evaluation.curve.set_index("size").T.to_dict()
    for size, row in rows.items():
        found = held_out.get(size, {})
        row["held_out_error"] = found.get("error")
        row["held_out_interval"] = [found["low"], found["high"]] if found else None
        row["chosen"] = size == len(chosen)
    return [rows[size] for size in sorted(rows)]


def _annotations(annotations: pd.DataFrame, names: set[str]) -> dict[str, dict[str, str]]:
    found = annotations[annotations.index.isin(names)].to_dict(orient="index")
    known = {
        name: {key: text for key, text in row.items() if isinstance(text, str) and text}
        for name, row in found.items()
    }
    return {name: row for name, row in known.items() if row}


def _evaluation(evaluation: Evaluation, study: Study) -> Record:
    simple = "verdict error interval chance has_signal is_stable measures stability"
    return {name: getattr(evaluation, name) for name in simple.split()} | {
        "stability_interval": evaluation.stability_interval,
        "model": study.model,
        "n_folds": len(study.repeats[0]),
        "n_repeats": len(study.repeats),
        "baselines": evaluation.baselines.to_dict(orient="index"),
        "confusion": None if evaluation.confusion is None else evaluation.confusion.to_numpy(),
        "frequency": {
            study.data.names[column]: evaluation.frequency[column]
            for column in np.flatnonzero(evaluation.frequency)
        },
    }


def label(record: Record, feature: str) -> str:
    """A feature's name, with its gene symbol if it has another."""
    symbol = record["annotations"].get(feature, {}).get("symbol")
    return f"{feature} ({symbol})" if symbol and symbol != feature else feature


def load_result(path: str | PathLike[str]) -> Record:
    """Read the result.json in a folder that `featsift select` wrote, or that file itself."""
    file = Path(path, "result.json") if Path(path).is_dir() else Path(path)
    if not file.exists():
        raise InputError(f"There is no {file}. Name a folder that `featsift select` wrote.")
    try:
        record = json.loads(file.read_text(encoding="utf-8"))
    except ValueError as error:
        raise InputError(f"{file} is damaged ({error}). Restore it, or select again.") from error
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise InputError(f"{file} is not a featsift result.")
    if (found := record.get("format_version")) != FORMAT_VERSION:
        raise InputError(
            f"{file} has format version {found}, and this featsift reads version "
            f"{FORMAT_VERSION}. Upgrade featsift."
        )
    if damaged := _damaged_parts(record):
        raise InputError(f"{file} is damaged in {listed(damaged)}. Restore it, or select again.")
    return record


def _damaged_parts(record: Record) -> list[str]:
    damaged = [key for key in ("partial", "read_shares") if key not in record]
    for key, needed in _NEEDED.items():
        if not isinstance(record.get(key), dict) or not needed <= record[key].keys():
            damaged.append(key)
    return damaged or ["model"] * (not is_whole(record["model"]))
