"""From predictions of the whitened responses to the outcome's own units, or to log-odds."""

from typing import Any, NamedTuple

import numpy as np

from featsift.data.outcomes import Outcome
from featsift.runtime.arrays import Floats, Indices, softmax

# No direction counts as better or worse explained than this, which keeps the odds finite.
_LEAST_EXPLAINED, _MOST_EXPLAINED = 0.01, 0.97
# Factors for the discriminant's slope. It stays positive, and near 1 in a small study.
_FACTORS, _FACTOR_SPREAD = np.geomspace(0.1, 10, 41), 0.6
_NEVER = -1e9


class Evidence(NamedTuple):
    """An outcome, its whitened `responses`, and `held_out` predictions of these for some `rows`."""

    outcome: Outcome
    responses: Floats
    held_out: Floats
    rows: Indices


class Link(NamedTuple):
    """Predicted responses times `matrix`, plus `intercepts`, give the sums of a model."""

    matrix: Floats
    intercepts: Floats


def measurement_link(evidence: Evidence, covariance: Floats | None = None) -> Link:
    values = evidence.outcome.values
    spread = evidence.outcome.within_batches(values[:, None]).std()
    return Link(np.array([[spread]]), np.array([values.mean()]))


def hazard_link(evidence: Evidence, covariance: Floats | None = None) -> Link:
    """The slope that makes log hazard ratios, by the partial likelihood of the held-out rows."""
    outcome: Any = evidence.outcome.original
    held_out, tested = evidence.held_out[:, 0], outcome.take(evidence.rows)
    # Censoring narrows the responses, so that a unit of them stands for a greater ratio.
    slopes = _FACTORS / np.sqrt(max(outcome.events.mean(), 1 / outcome.n_rows))
    losses, explained = np.square(np.log(_FACTORS) / _FACTOR_SPREAD) / 2, 0.0
    if tested.events.any():
        heights = tested.risk_sets.log_likelihood(np.outer(held_out, slopes))
        losses -= heights * outcome.n_subjects / outcome.n_rows
        explained = min(held_out.var(), _MOST_EXPLAINED)
    # What a weaker model leaves out is noise to it, which flattens its ratios.
    kept = 1.0 if covariance is None else min(covariance.item(), 1)
    slope = slopes[losses.argmin()] * np.sqrt((1 - explained) / (1 - kept * explained))
    return Link(np.array([[slope]]), np.zeros(1))


def class_corners(outcome: Outcome, responses: Floats) -> Floats:
    """The whitened responses of a sample of each class, in a batch with the usual mix."""
    shares = outcome.counts / outcome.n_rows
    whitening = np.linalg.lstsq(outcome.responses - shares, responses, rcond=1e-8)[0]
    return (np.eye(len(shares)) - shares) @ whitening


def class_link(evidence: Evidence, covariance: Floats | None = None) -> Link:
    """Linear discriminant analysis, whose slope and intercepts the held-out rows correct.

    `covariance` is that of a weaker model's predictions, over the variance of those held out.
    """
    outcome, responses, held_out, rows = evidence
    present, codes = np.unique(outcome.values, return_inverse=True)
    corners, shares = class_corners(outcome, responses)[present], np.bincount(codes) / len(codes)
    # Each row is judged against the mix of classes in its own batch.
    mixes = (np.eye(len(present))[codes] - outcome.responses[:, present] + shares)[rows]
    priors = np.log(0.98 * mixes.clip(0) + 0.02 * shares)
    n_responses = responses.shape[1]
    error = np.square(responses[rows] - held_out).mean() if len(rows) else 0.5
    explained = n_responses * max(1 - error, 0)
    own = held_out.T @ held_out + 1e-12 * np.eye(n_responses)
    own = explained * own / own.trace()
    factor, shifts = _correct(discriminant(own, corners), held_out, codes[rows], priors, outcome)
    link = discriminant(own if covariance is None else explained * covariance, corners)
    # A class with no training row can never win.
    matrix, intercepts = (
        np.zeros((n_responses, outcome.n_classes)),
        np.full(outcome.n_classes, _NEVER),
    )
    matrix[:, present] = factor * link.matrix
    intercepts[present] = factor * link.intercepts + np.log(shares) + shifts
    return Link(matrix, intercepts)


def discriminant(covariance: Floats, corners: Floats) -> Link:
    """Unbiased predictions with covariance G have class means G @ corner, and spread G - G²."""
    explained, axes = np.linalg.eigh(covariance)
    explained, turned = explained.clip(_LEAST_EXPLAINED, _MOST_EXPLAINED), corners @ axes
    matrix = axes @ (turned / (1 - explained)).T
    return Link(matrix, -np.square(turned) @ (explained / (1 - explained)) / 2)


def _correct(
    link: Link, held_out: Floats, codes: Indices, priors: Floats, outcome: Outcome
) -> tuple[float, Floats]:
    """The factor on the discriminant, and the shifts that then give each class its share."""
    sums, counts = (
        held_out @ link.matrix + link.intercepts,
        np.bincount(codes, None, priors.shape[1]),
    )

    def tried(factor: float) -> tuple[float, float, Floats]:
        chances, odds = softmax(factor * sums + priors), np.ones(len(counts))
        for _ in range(8):
            odds *= (counts + 1) / (odds * (1 / (chances @ odds) @ chances) + 1)
        own = chances[np.arange(len(codes)), codes] * odds[codes] / (chances @ odds)
        # One mislabelled sample must not flatten every probability.
        loss = -np.log(own + 1e-3).sum() * outcome.n_subjects / outcome.n_rows
        return loss + (np.log(factor) / _FACTOR_SPREAD) ** 2 / 2, factor, np.log(odds)

    coarse = int(np.argmin([tried(factor)[0] for factor in _FACTORS[::5]])) * 5
    return min(map(tried, _FACTORS[max(coarse - 3, 0) : coarse + 4]), key=lambda one: one[0])[1:]
