"""report.html: one self-contained page about a selection."""

from functools import partial
from typing import Any

import numpy as np
from markupsafe import Markup

from featsift.assess.evaluation import Evaluation
from featsift.assess.study import Study
from featsift.methods import METHODS
from featsift.report import figures, wording
from featsift.report.drawing import draw
from featsift.report.html import render
from featsift.report.record import Record, label
from featsift.runtime.arrays import best_first

# With these limits the page stays small, whatever the size of the panel.
_MOST_FEATURES = 100
_MOST_SIZES = 24
_MOST_CLASSES = 25
_MOST_BARS = 20


def render_report(record: Record, study: Study, evaluation: Evaluation | None) -> str:
    data, task = study.data, record["data"]["task"]
    front = _thin(record["front"], is_evaluated=evaluation is not None)
    error_name = wording.error_name(task) if evaluation else record["method"]["measure"]
    chance = evaluation.chance if evaluation else None
    labels = [label(record, name) for name in study.panel.names]
    effects = study.features["effect"].to_numpy()
    height = 0.6 + 0.24 * min(len(labels) + 2 * len(study.panel.levels), figures.MOST_ROWS_SHOWN)
    drawn = {
        "sizes": draw(
            "Error against panel size",
            figures.error_by_size,
            front,
            chance,
            error_name[0].upper() + error_name[1:],
        ),
        "heat": draw(
            "The panel's values", figures.heat_map, study.panel, effects, labels, size=(5.5, height)
        ),
    }
    if evaluation and data.is_classification:
        drawn["held_out"] = draw(
            "ROC curve", figures.roc, evaluation.held_out, data, study.positive_code
        )
    elif evaluation:
        drawn["held_out"] = draw(
            "Predicted against observed",
            figures.predicted_against_observed,
            evaluation.held_out,
            data,
        )
    panel = sorted(record["panel"], key=lambda row: (-row.get("frequency", 0), -abs(row["effect"])))
    return render(
        "report.html",
        **record,
        headline=wording.headline(record),
        rows=panel[:_MOST_FEATURES],
        sizes=front,
        figures=drawn,
        method_figures=_method_figures(study, record),
        method_summary=METHODS[record["method"]["name"]].summary,
        error_name=error_name,
        label=partial(label, record),
        wording=wording,
        most_features=_MOST_FEATURES,
        most_classes=_MOST_CLASSES,
    )


def _thin(front: list[Record], is_evaluated: bool) -> list[Record]:
    step = -(-len(front) // _MOST_SIZES)
    return [
        row
        for place, row in enumerate(front)
        if row["chosen"] or row["held_out_error"] is not None or not (is_evaluated or place % step)
    ]


def _method_figures(study: Study, record: Record) -> list[tuple[Markup, str]]:
    """What the selector has to show, each with its caption."""
    selector: Any = study.selection.selector
    shown = []
    if hasattr(selector, "frequencies_"):
        caption = (
            "Features that score well alone and recur in the light runs were searched further."
        )
        shown.append((draw("Score and frequency", figures.score_and_frequency, selector), caption))
    elif hasattr(selector, "scores_"):
        finite = np.flatnonzero(np.isfinite(selector.scores_))
        top = finite[best_first(selector.scores_[finite])[:_MOST_BARS]]
        has_intervals = hasattr(selector, "intervals_")
        spans = (
            selector.intervals_[top] if has_intervals else np.outer(selector.scores_[top], [0, 1])
        )
        measure = "Importance interval" if has_intervals else "Score"
        labels = [label(record, name) for name in study.data.names[top]]
        bars = figures.ranked_features, labels, spans, selector.support_[top], measure
        svg = draw(measure, *bars, size=(4, 0.5 + 0.2 * len(top)))
        shown.append((svg, "The highest-ranked features, with the chosen ones in orange."))
    if hasattr(selector, "history_"):
        caption = "The front's quality as the search went on. A flat end means that it had settled."
        shown.append((draw("Convergence", figures.convergence, selector.history_), caption))
    return shown
