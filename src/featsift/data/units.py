"""Rows turned into independent units, with batches and kept columns held fixed.

A test of one feature is valid if the units of the outcome are independent and alike in spread,
however the features' rows are related. So the outcome alone decides how a subject's rows count.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import fdtrc

from featsift.data.outcomes import Outcome
from featsift.runtime.arrays import Array, Floats, Indices

# Subjects are averaged when this share of the outcome's variance lies between them.
_BETWEEN_SHARE = 0.8
# They are matched sets when their means vary less than this share of what chance would give.
_MATCHED_RATIO = 0.5
# Their rows count as independent unless the outcome shows otherwise at this level.
_LEVEL = 0.25
_RANK_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Units:
    """A linear map of the rows, and the covariates after it.

    Attributes
    ----------
    members : sparse array of shape (n_subjects, n_rows) or None
        Ones for each subject's rows. None if the rows are the units as they stand.
    pulls : ndarray of shape (n_subjects,) or None
        The share of its subject's mean that each row loses: 1 in a matched set, and less for a
        random intercept. None if the units are the subjects' means.
    covariates : ndarray of shape (n_rows, n_covariates)
        With the constant.
    basis : ndarray of shape (n_units, rank)
        Orthonormal columns that span the covariates' units.
    """

    members: Any
    pulls: Floats | None
    covariates: Floats
    basis: Floats

    @classmethod
    def of_rows(cls, outcome: Outcome, kept: Floats) -> Self:
        """As if no rows were related. `kept` has complete, standardised columns."""
        batches = np.zeros(outcome.n_rows, np.intp) if outcome.batches is None else outcome.batches
        covariates = np.hstack([batches[:, None] == np.unique(batches), kept]).astype(np.float64)
        return cls(None, None, covariates, _span(covariates))

    @classmethod
    def of(cls, outcome: Outcome, responses: Floats, kept: Floats) -> Self:
        """For `responses` that stand for the outcome."""
        plain = cls.of_rows(outcome, kept)
        if outcome.n_subjects == outcome.n_rows:
            return plain
        rows = np.arange(outcome.n_rows)
        members = sparse.csr_array((np.ones(len(rows), np.float32), (outcome.subjects, rows)))
        pulls = _choose_pulls(members, outcome.subjects, responses, plain)
        if pulls is not None and not pulls.any():
            return plain
        units = replace(plain, members=members, pulls=pulls)
        return replace(units, basis=_span(units.apply(plain.covariates)))

    @property
    def are_rows(self) -> bool:
        return self.members is None

    @property
    def are_means(self) -> bool:
        return self.members is not None and self.pulls is None

    @property
    def are_matched(self) -> bool:
        return self.pulls is not None and bool((self.pulls == 1).all())

    @property
    def freedom(self) -> int:
        """How many independent values a column has, beyond the covariates."""
        return int(self.count(np.ones((len(self.covariates), 1), bool))[0]) - self.basis.shape[1]

    def count(self, is_known: Array) -> Indices:
        """The independent values of each column, from which of its rows are known."""
        if not (self.are_means or self.are_matched):
            return is_known.sum(axis=0)
        n_subjects = np.count_nonzero(self.members @ is_known, axis=0)
        return n_subjects if self.are_means else is_known.sum(axis=0) - n_subjects

    def apply(self, values: Floats, is_known: Array | None = None) -> Floats:
        """The units of columns of rows. Values that are not known must be 0, and so stay."""
        if self.members is None:
            return values
        known = np.ones((len(values), 1), bool) if is_known is None else is_known
        means = (self.members @ values) / np.maximum(self.members @ known, 1)
        if self.pulls is None:
            return means
        return (values - self.members.T @ (self.pulls[:, None].astype(means.dtype) * means)) * known

    def residuals(self, values: Floats) -> Floats:
        """The units of complete columns, less what the covariates explain."""
        units, basis = self.apply(values), self.basis.astype(values.dtype)
        return units - basis @ (basis.T @ units)


def _span(columns: Floats) -> Floats:
    axes, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return axes[:, lengths > _RANK_TOLERANCE * np.sqrt(len(columns))]


def _choose_pulls(
    members: Any, subjects: Indices, responses: Floats, plain: Units
) -> Floats | None:
    """By the analysis of variance of the responses, between and within the subjects."""
    sizes = members.sum(axis=1).astype(np.float64)
    columns = np.hstack([responses, plain.covariates])
    means = (members @ columns) / sizes[:, None]
    between, between_freedom = _mean_square(np.sqrt(sizes)[:, None] * means, responses.shape[1], 0)
    within, within_freedom = _mean_square(columns - means[subjects], responses.shape[1], len(sizes))
    if between < _MATCHED_RATIO * within:
        return np.ones(len(sizes))
    usual_size = (sizes.sum() - sizes @ sizes / sizes.sum()) / max(len(sizes) - 1, 1)
    variance = max(between - within, 0) / max(usual_size, 1)
    if variance >= _BETWEEN_SHARE * (variance + within):
        return None
    if fdtrc(between_freedom, within_freedom, between / within) > _LEVEL:
        return np.zeros(len(sizes))
    return 1 - np.sqrt(within / (within + sizes * variance))


def _mean_square(columns: Floats, n_responses: int, n_spent: int) -> tuple[float, int]:
    """Of the first columns given the others, with its degrees of freedom."""
    responses, basis = columns[:, :n_responses], _span(columns[:, n_responses:])
    freedom = len(columns) - n_spent - basis.shape[1]
    squares = np.square(responses - basis @ (basis.T @ responses)).sum()
    return (float(squares / freedom), freedom) if freedom > 0 else (0.0, 1)
