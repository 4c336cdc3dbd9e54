"""report.html: one self-contained page about a selection."""

from functools import partial

from markupsafe import Markup
from msgspec.structs import asdict

from featsift.methods import METHODS
from featsift.report import figures, wording
from featsift.report.drawing import draw
from featsift.report.html import render
from featsift.result.schema import Findings, FrontRow

# With these limits the page stays small, whatever the size of the panel.
_MOST_FEATURES = 100
_MOST_SIZES = 24
_MOST_CLASSES = 25


def render_report(result: Findings) -> str:
    evaluation, method = result.evaluation, result.method
    front = _thin(result.front, is_evaluated=evaluation is not None)
    error_name = result.outcome_kind.error_name if evaluation else method.measure or "error"
    axis, chance = error_name[0].upper() + error_name[1:], evaluation and evaluation.chance
    sizes = draw("Error against panel size", figures.error_by_size, front, chance, axis)
    return render(
        "report.html",
        **asdict(result),
        headline=wording.headline(result),
        rows=wording.strongest_first(result)[:_MOST_FEATURES],
        sizes=front,
        figures={"sizes": sizes} | _sample_figures(result),
        method_figures=_method_figures(result),
        method_summary=METHODS[method.name].summary if method.name in METHODS else None,
        error_name=error_name,
        label=result.label,
        wording=wording,
        most_features=_MOST_FEATURES,
        most_classes=_MOST_CLASSES,
    )


def render_for_notebook(result: Findings) -> str:
    """The report in a frame, which keeps its style and script away from the notebook's."""
    frame = Markup('<iframe title="Report" srcdoc="{}" style="{}"></iframe>')
    return str(frame.format(render_report(result), "width: 100%; height: 44rem; border: 0"))


def _thin(front: list[FrontRow], is_evaluated: bool) -> list[FrontRow]:
    step = -(-len(front) // _MOST_SIZES)
    return [
        row
        for place, row in enumerate(front)
        if row.chosen or row.held_out_error is not None or not (is_evaluated or place % step)
    ]


def _sample_figures(result: Findings) -> dict[str, Markup]:
    """The figures of single samples, for a result that still has them."""
    panel, training, drawn = result.training_data(), result.training, {}
    if panel is None or training is None:
        return {}
    if panel.n_features:
        labels = list(map(result.label, panel.names))
        n_shown = min(len(labels) + 2 * len(panel.levels), figures.MOST_ROWS_SHOWN)
        size = 5.5, 0.6 + 0.24 * n_shown
        drawn["heat"] = draw("The panel's values", figures.heat_map, panel, labels, size=size)
    if training.held_out and training.held_out_rows is not None:
        outcome = panel.outcome.take(training.held_out_rows)
        title, plot = outcome.choose(
            classification=("ROC curve", partial(figures.roc, positive=result.data.positive)),
            regression=("Predicted against observed", partial(figures.predicted_against_observed)),
        )
        drawn["held_out"] = draw(title, plot, training.held_out, outcome)
    return drawn


def _method_figures(result: Findings) -> list[tuple[Markup, str]]:
    """What the selector has to show, each with its caption."""
    method, shown = result.method, []
    if method.shrinking:
        caption = (
            "Features that score well alone and recur in the light runs were searched further."
        )
        svg = draw("Score and frequency", figures.score_and_frequency, method.shrinking)
        shown.append((svg, caption))
    if (bars := method.bars) and bars.features:
        labels = list(map(result.label, bars.features))
        size = 4, 0.5 + 0.2 * len(labels)
        svg = draw(bars.measure, figures.ranked_features, labels, bars, size=size)
        shown.append((svg, "The highest-ranked features, with the chosen ones in orange."))
    if method.convergence is not None:
        caption = "The front's quality as the search went on. A flat end means that it had settled."
        shown.append((draw("Convergence", figures.convergence, method.convergence), caption))
    return shown
