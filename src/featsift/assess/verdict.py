"""The evaluation in plain words."""

from featsift.assess.findings import Status
from featsift.assess.performance import Added
from featsift.data.outcomes import Estimate, Outcome
from featsift.runtime.text import decimals_apart

# Below this, Nogueira and others call the agreement between selections poor.
STABLE_FROM = 0.4
NO_PANEL = "No feature was chosen, so the model predicts the same for every sample."


def judge(estimate: Estimate, chance: float, doubts: list[str]) -> Status:
    return "none" if estimate.high >= chance else "doubtful" if doubts else "signal"


def write_verdict(
    outcome: Outcome,
    estimate: Estimate,
    stability: float,
    added: Added | None,
    doubts: list[str],
) -> str:
    status = judge(estimate, outcome.chance, doubts)
    where = "held-out samples" + ", within batches," * (outcome.batches is not None)
    figure, guess = outcome.word_error(estimate, outcome.chance)
    if status == "none":
        return (
            f"No better than chance, as far as these samples can show: {figure} on "
            f"{where.rstrip(',')}, where guessing gives {guess}. Do not rely on this panel."
        )
    if status == "doubtful":
        return (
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
    return " ".join(sentences)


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
