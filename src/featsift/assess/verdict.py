"""The evaluation in plain words."""

from featsift.assess.intervals import Estimate

# Below this, Nogueira and others call the agreement between selections poor.
STABLE_FROM = 0.4


def describe_error(estimate: Estimate, is_classification: bool) -> str:
    """The error as the score that people know, with its interval."""
    score, low, high = 1 - estimate.error, 1 - estimate.high, 1 - estimate.low
    if is_classification:
        return f"balanced accuracy {score:.0%} (95% interval {low:.0%} to {high:.0%})"
    return f"R² {score:.2f} (95% interval {low:.2f} to {high:.2f})"


def write_verdict(
    estimate: Estimate,
    chance: float,
    stability: float,
    gain_over_kept: Estimate | None,
    is_classification: bool,
) -> str:
    figure = describe_error(estimate, is_classification)
    guess = f"guessing gives {1 - chance:.0%}" if is_classification else "guessing gives 0"
    if estimate.high >= chance:
        return (
            f"No better than chance, as far as these samples can show: {figure} on held-out "
            f"samples, where {guess}. Do not rely on this panel."
        )
    sentences = [f"The panel predicts held-out samples with {figure}, where {guess}."]
    if gain_over_kept is not None:
        sentences.append(
            "It predicts better than the kept features alone."
            if gain_over_kept.low > 0
            else "It is not shown to add anything to the kept features."
        )
    if stability < STABLE_FROM:
        sentences.append(
            f"The panel is unstable (stability {stability:.2f} of 1): other samples would give "
            "largely other features, so treat it as one of many that would do."
        )
    elif stability >= STABLE_FROM:  # NaN, when there was nothing to choose, is neither.
        degree = "stable" if stability >= 0.75 else "moderately stable"
        sentences.append(f"The panel is {degree} (stability {stability:.2f} of 1).")
    return " ".join(sentences)
