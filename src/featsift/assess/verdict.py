"""The evaluation in plain words."""

from collections.abc import Sequence
from dataclasses import replace

from featsift.assess.findings import NO_PANEL, Status
from featsift.assess.intervals import estimate_error
from featsift.assess.performance import Added
from featsift.data.outcomes import Estimate, Outcome
from featsift.prepare.outcome import OutcomeScale
from featsift.prepare.step import Step
from featsift.runtime.arrays import Array
from featsift.runtime.text import decimals_apart

# Below this, Nogueira and others call the agreement between selections poor.
STABLE_FROM = 0.4


def conclude(
    predicted: Array,
    outcome: Outcome,
    steps: Sequence[Step],
    stability: float,
    added: Added | None,
    doubts: list[str],
) -> tuple[Status, str]:
    """The status and the verdict of a panel with these steps and held-out predictions."""
    estimate = estimate_error(predicted, outcome)
    figure, guess = outcome.word_error(estimate, outcome.chance)
    # Where the outcome was logged or clipped, a few huge values must not decide the status.
    for step in steps:
        if isinstance(step, OutcomeScale):
            scaled = replace(outcome, values=step.forward(outcome.values))
            # A fold that took no logarithm may predict 0 or less.
            estimate = estimate_error(step.forward(predicted.clip(outcome.values.min())), scaled)
            guess += f". That is on the scale that was modelled; in its own units it has {figure}"
            figure = outcome.word_error(estimate, outcome.chance)[0]
    status: Status = (
        "none" if estimate.high >= outcome.chance else "doubtful" if doubts else "signal"
    )
    where = "held-out samples" + ", within batches," * (outcome.batches is not None)
    if status == "none":
        return status, (
            f"No better than chance, as far as these samples can show: {figure} on "
            f"{where.rstrip(',')}, where guessing gives {guess}. Do not rely on this panel."
        )
    if status == "doubtful":
        return status, (
            f"Doubtful: the study's design may explain this result. The panel predicts {where} "
            f"with {figure}, where guessing gives {guess}. Do not rely on it until the cautions "
            "are cleared up."
        )
    sentences = [f"The panel predicts {where} with {figure}, where guessing gives {guess}."]
    if added is not None:
        sentences.append(_word_gain(added))
    shown = word_stability(stability)
    if stability < STABLE_FROM:
        sentences.append(
            f"The panel is unstable (stability {shown} of 1): other samples would give "
            "largely other features, so treat it as one of many that would do."
        )
    elif stability >= STABLE_FROM:  # NaN, when there was nothing to choose, is neither.
        degree = "stable" if stability >= 0.75 else "moderately stable"
        sentences.append(f"The panel is {degree} (stability {shown} of 1).")
    return status, " ".join(sentences)


def word_empty(outcome: Outcome, estimate: Estimate) -> str:
    """The verdict where the selector found nothing that it could stand by."""
    figure, guess = outcome.word_error(estimate, outcome.chance)
    return (
        f"{NO_PANEL} Choosing in the same way within each fold gave {figure} on held-out samples, "
        f"where guessing gives {guess}."
    )


def caution_empty_folds(n_empty: int, n_folds: int) -> list[str]:
    return [
        f"In {n_empty} of {n_folds} folds no feature was chosen. Those folds could only guess, "
        "and the held-out figures include them."
    ] * bool(n_empty)


def word_stability(stability: float) -> str:
    return f"{stability:.{decimals_apart(stability, STABLE_FROM, 2)}f}"


def _word_gain(added: Added) -> str:
    name = {"auc": "AUC", "r2": "R²", "concordance": "C"}[added.measure]
    value, low, high = added.gain.value, added.gain.low or 0, added.gain.high or 0
    form = f"+.{decimals_apart(low, 0, 2)}f"
    figure = f"{name} {value:{form}}, 95% interval {low:{form}} to {high:{form}}"
    if low > 0:
        return f"It predicts better than the kept features alone ({figure})."
    return f"It is not shown to add anything to the kept features ({figure})."
