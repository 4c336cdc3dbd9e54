"""The chosen features, and how they were chosen."""

from functools import partial

from featsift.methods import METHODS
from featsift.report import lists, wording
from featsift.report.section import MOST_CLASSES, MOST_FEATURES, Section
from featsift.report.tables import features_table, panel_table
from featsift.report.text import count, joined
from featsift.result.schema import Findings


def section(result: Findings) -> Section:
    rows = wording.strongest_first(result)[:MOST_FEATURES]
    titles, effects = wording.effect_columns(rows)
    values = {
        "rows": list(zip(rows, effects, strict=True)),
        "standings": lists.standings(result, rows),
        "effect_titles": titles,
        "has_steps": any(cell.endswith("*") for cells in effects for cell in cells),
    }
    return Section(
        "panel.html" if rows else None,
        values,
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
    steps = wording.steps_taken(result)
    kept = joined(result.label(row.feature) for row in result.panel if row.kept)
    return [
        f"From {count(data.n_features, 'feature')} measured in {data.n_samples:,} samples"
        + f" ({classes})" * bool(classes)
        + f", featsift {result.versions['featsift']} chose {len(result.panel):,} to predict "
        + f"{data.target}, with the method {method.name}{f' ({how})' * bool(how)}.",
        *([f"Before selection, {steps}."] if steps else []),
        *([f"Every panel had to hold {kept}."] if kept else []),
    ]
