"""The chosen features, and how they were chosen."""

from functools import partial

from featsift.methods import METHODS
from featsift.report import lists, wording
from featsift.report.section import MOST_CLASSES, MOST_FEATURES, Section
from featsift.report.tables import features_table, panel_table
from featsift.report.text import count
from featsift.result.schema import Findings


def section(result: Findings) -> Section:
    rows = wording.strongest_first(result)[:MOST_FEATURES]
    titles, effects = wording.effect_columns(result, rows)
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
    steps = wording.steps_taken(result)
    kept = wording.kept_features(result)
    sentences = [
        f"From {count(data.n_features, 'feature')} measured in {data.n_samples:,} samples"
        + f" ({classes})" * bool(classes)
        + f", featsift {result.versions['featsift']} chose {len(result.panel):,} to predict "
        + f"{data.target}.",
        f"Before selection, {steps}." * bool(steps),
        f"The method was {method.name}{_how(result)}.",
        f"Every panel had to hold {kept}." * bool(kept),
        _size_rule(result),
    ]
    return [sentence for sentence in sentences if sentence]


def _how(result: Findings) -> str:
    method = result.method
    if method.route not in {None, "projection"}:
        return f", which chose by {method.route}"
    summary = METHODS[method.name].summary if method.name in METHODS else ""
    return f' ("{summary}")' * bool(summary)


def _size_rule(result: Findings) -> str:
    options = result.method.options
    if result.resized_from:
        return (
            f"It chose {count(result.resized_from, 'feature')}, and the size was changed after the "
            "held-out error of each size had been seen."
        )
    if size := options.get("n_features_to_select"):
        return f"The size was set to {size} in advance."
    return f"The size was limited to {most}." if (most := options.get("max_features")) else ""
