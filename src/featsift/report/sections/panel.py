"""The chosen features, and how they were chosen."""

from functools import partial

from featsift.methods import METHODS
from featsift.report import wording
from featsift.report.section import MOST_CLASSES, MOST_FEATURES, Section
from featsift.report.tables import features_table, panel_table
from featsift.report.text import count
from featsift.result.schema import Findings


def section(result: Findings) -> Section:
    return Section(
        "panel.html",
        {"rows": wording.strongest_first(result)[:MOST_FEATURES]},
        methods=_methods(result),
        tables={
            "features.csv": partial(features_table, result),
            "panel.csv": partial(panel_table, result),
        },
    )


def _methods(result: Findings) -> list[str]:
    data, method = result.data, result.method
    sizes = zip((data.classes or [])[:MOST_CLASSES], data.class_counts or [], strict=False)
    classes = ", ".join(f"{name}: {size:,}" for name, size in sizes)
    how = method.route or (METHODS[method.name].summary if method.name in METHODS else None)
    return [
        f"From {count(data.n_features, 'feature')} measured in {data.n_samples:,} samples"
        + f" ({classes})" * bool(classes)
        + f", featsift {result.versions['featsift']} chose {len(result.panel):,} to predict "
        + f"{data.target}, with the method {method.name}{f' ({how})' * bool(how)}.",
        *(f"Before selection, {step.description}." for step in result.steps),
    ]
