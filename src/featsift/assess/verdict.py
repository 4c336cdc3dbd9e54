"""The evaluation in plain words."""

from featsift.data.outcomes import Estimate, Outcome

# Below this, Nogueira and others call the agreement between selections poor.
STABLE_FROM = 0.4


def write_verdict(
    outcome: Outcome, estimate: Estimate, stability: float, gain_over_kept: Estimate | None
) -> str:
    figure, guess = outcome.word_error(estimate, outcome.chance)
    if estimate.high >= outcome.chance:
        return (
            f"No better than chance, as far as these samples can show: {figure} on held-out "
            f"samples, where guessing gives {guess}. Do not rely on this panel."
        )
    sentences = [
        f"The panel predicts held-out samples with {figure}, where guessing gives {guess}."
    ]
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
