"""Which features are real: the list with a false discovery rate, and the volcano plot."""

import numpy as np

from featsift.assess.lists import ASSOCIATED, Association, Lists
from featsift.report.charts import BLUE, GREY, INK, ORANGE, Axis, Chart, Figure
from featsift.report.lists import summary
from featsift.report.section import MOST_FEATURES, Section
from featsift.report.text import capital, joined
from featsift.result.schema import Findings
from featsift.runtime.arrays import Floats

_MOST_NAMES, _MOST_COVARIATES = 12, 10
_UNITS = {
    "means": "Each subject's rows were averaged.",
    "matched": "Rows were compared only within their subject or matched set.",
    "random intercept": "Each subject's rows were weighted as under a random intercept.",
}
_TESTS = {
    "classification": "a linear model of the feature on the class",
    "regression": "a linear model of the feature on the outcome",
    "survival": "a linear model of the feature on the martingale residuals of a Cox model",
}


def section(result: Findings) -> Section | None:
    if (lists := result.lists) is None:
        return None
    values = {
        "summary": summary(result, lists),
        "sets": lists.sets[:MOST_FEATURES],
        "effect": _effect,
        "design": " ".join(_design(lists)),
    }
    figures = [_volcano(result, lists)] if lists.points.size else []
    return Section("discovery.html", values, figures=figures, methods=_methods(result, lists))


def _effect(row: Association) -> str:
    high = "∞" if row.high is None else f"{row.high:.3g}"
    return f"{row.effect:.3g} ({row.low:.3g} to {high})"


def _design(lists: Lists) -> list[str]:
    names = lists.allowed_for
    names = names if len(names) <= _MOST_COVARIATES else [*names[:_MOST_COVARIATES], "others"]
    sentences = [f"Both lists allow for {joined(names)}."] * bool(names)
    return [*sentences, _UNITS[lists.units]] if lists.units in _UNITS else sentences


def _methods(result: Findings, lists: Lists) -> list[str]:
    return [
        f"Each feature was tested alone by {_TESTS[result.data.task]}"
        + f", after {lists.preparation}" * bool(lists.preparation)
        + ", with empirical Bayes variances" * lists.is_moderated
        + "; heavy tails were allowed for by a saddlepoint approximation, and the number of tests "
        "by Benjamini and Hochberg's method.",
        "The features that matter given the others were found by Bayesian variable selection in "
        f"an additive model, at a posterior expected false discovery rate of {lists.fdr:g}.",
        *_design(lists),
    ]


def _volcano(result: Findings, lists: Lists) -> Figure:
    is_ratio = "ratio" in lists.axis
    positive = result.data.positive if len(result.data.classes or ()) == 2 else None
    label = capital(lists.axis) + f" (over 0: higher in {positive})" * (positive is not None)
    chart = Chart(Axis(label, log=is_ratio), Axis("-log10 p", (0, None)), size=(640, 320))
    x, y = lists.points.T
    line = np.inf if lists.cutoff is None else _height(lists.cutoff)
    # The points were rounded when they were saved.
    is_over = y >= line * (1 - 1e-3)
    chart.rule(x=float(is_ratio), dash=0, colour="#d5dae0")
    chart.points(x[~is_over], y[~is_over], GREY, radius=2.4, opacity=0.7, label="Not associated")
    chart.points(x[is_over], y[is_over], BLUE, radius=2.4, label=f"q under {ASSOCIATED}")
    if lists.cutoff is not None:
        chart.rule(y=line)
    leads = [one.features[0] for one in lists.sets]
    spots = {name: (row.x, _height(row.p)) for name, row in lists.rows.items()}

    def places(names: list[str]) -> tuple[Floats, Floats]:
        found = np.reshape([spots[name] for name in names if name in spots], (-1, 2))
        return found[:, 0], found[:, 1]

    chart.points(*places(result.features), ORANGE, radius=4, label="In the panel")
    chart.points(*places(leads), INK, radius=6, hollow=True, label="Matters given the others")
    panel = sorted((name for name in result.features if name in spots), key=lambda n: -spots[n][1])
    scale = np.log if is_ratio else np.positive
    named = [name for name in dict.fromkeys([*leads, *panel, *lists.strongest]) if name in spots]
    # Low down, a name would lie on the crowd.
    named = [name for name in named if name in leads or spots[name][1] > y.max() / 3]
    for name in named[:_MOST_NAMES]:
        # Names point outwards, where there are fewer dots, unless the edge is near.
        place = (scale(spots[name][0]) - scale(x.min())) / (np.ptp(scale(x)) or 1)
        is_before = place > 0.85 or (place > 0.15 and spots[name][0] < is_ratio)
        chart.text(*spots[name], result.label(name), anchor="end" if is_before else "start")
    caption = (
        "Each feature tested alone. One that helps only beside others, or through a curve, can lie "
        "low here and still matter."
    )
    if len(result.data.classes or ()) > 2:
        caption += " The effect is that of its most distinct class against the rest."
    return Figure("volcano", "Volcano plot", chart, caption=caption)


def _height(p: float) -> float:
    return float(-np.log10(max(p, 1e-300)))
