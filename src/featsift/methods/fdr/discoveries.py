"""From a table to the sets of features that matter, each with its probability and q-value."""

from typing import NamedTuple

import numpy as np

from featsift.data.dataset import Dataset
from featsift.data.folds import limit_rows
from featsift.data.standardise import standardise
from featsift.data.units import Units
from featsift.methods.fdr.chains import sample_models
from featsift.methods.fdr.gibbs import EMPTY
from featsift.methods.fdr.latent import latent_bounds
from featsift.methods.fdr.shapes import AS_MEASURED, STRAIGHT, shapes_of
from featsift.methods.fdr.terms import Terms, make_terms
from featsift.runtime.arrays import Floats, Indices, best_first, unit_columns

ALIKE = 0.8
MOST_ROWS = 20_000
_LEAST_FREEDOM = 4
# A set stops growing once it is this sure, or when a member would add less than the rest.
_SURE, _LEAST_GAIN = 0.99, 0.005
_MOST_SETS = 300


class FeatureSet(NamedTuple):
    """At least one of the `columns`, likeliest first, matters with this `probability`.

    `q` is the lowest false discovery rate at which the set is listed; 1 if it never is.
    """

    columns: Indices
    probability: float
    q: float


class Discovery(NamedTuple):
    """Disjoint `sets`, surest first, and for each candidate its own figures.

    `merits` only order the candidates that no draw held.
    """

    sets: list[FeatureSet]
    probabilities: Floats
    merits: Floats

    def at(self, fdr: float) -> list[FeatureSet]:
        return [one for one in self.sets if one.q <= fdr and one.q < 1]


def discover(
    data: Dataset,
    candidates: Indices,
    kept: Indices,
    rng: np.random.Generator,
    most_rows: int = MOST_ROWS,
) -> Discovery:
    """Which candidates matter, given each other, the kept columns and the study's design."""
    data = limit_rows(data, most_rows, rng, "The search for the features that matter is costly")
    outcomes = latent_bounds(data.outcome)
    responses = np.column_stack([bounds.middle for bounds in outcomes])
    units = Units.of(data.outcome, responses, _kept_terms(data, kept))
    responses = units.residuals(responses)
    is_open = np.square(responses).mean(axis=0) > 1e-9
    probabilities = np.zeros(len(candidates))
    if units.freedom < _LEAST_FREEDOM or not is_open.any() or not len(candidates):
        return Discovery([], probabilities, probabilities)
    terms, merits = make_terms(data, candidates, units, unit_columns(responses))
    outcomes = [outcomes[place].in_units(units).centred() for place in np.flatnonzero(is_open)]
    draws = sample_models(terms, units, outcomes, rng)
    numbers, slots = np.nonzero(draws != EMPTY)
    columns, places = np.unique(terms.columns[draws[numbers, slots]], return_inverse=True)
    is_held = np.zeros((len(columns), len(draws)), bool)
    is_held[places, numbers] = True
    probabilities[np.searchsorted(candidates, columns)] = is_held.sum(axis=1) / max(len(draws), 1)
    return Discovery(_gather_sets(terms, columns, is_held), probabilities, merits)


def _kept_terms(data: Dataset, kept: Indices) -> Floats:
    """With their curves if there is room, so that no feature earns a place by supplying one."""
    values = standardise(data, kept, np.float64)[0]
    numeric = kept[~data.is_text[kept]]
    if not 0 < 8 * len(numeric) <= data.outcome.n_subjects:
        return values
    curves = shapes_of(data, numeric, None)[0][:AS_MEASURED]
    return np.hstack([values, curves.reshape(-1, data.n_rows).T])


def _gather_sets(terms: Terms, columns: Indices, is_held: Floats) -> list[FeatureSet]:
    """Each likely feature, with the look-alikes that take its place in the draws that lack it."""
    counts, n_draws = is_held.sum(axis=1), is_held.shape[1]
    order = best_first(counts)
    order = order[counts[order] >= _LEAST_GAIN * n_draws]
    columns, is_held = columns[order], is_held[order]
    outputs = np.searchsorted(terms.columns, columns)
    # Alike in both ranks and values, lest an outlier or a skew make them seem so.
    points = [unit_columns(terms.values[shape, outputs].T) for shape in (STRAIGHT, AS_MEASURED)]
    is_alike = np.minimum(*(np.abs(one[:, :_MOST_SETS].T @ one) for one in points)) >= ALIKE
    is_free, found = np.ones(len(columns), bool), []
    for lead, alike in enumerate(is_alike):
        if not is_free[lead]:
            continue
        members, is_covered = [lead], is_held[lead].copy()
        is_free[lead] = False
        for other in np.flatnonzero(alike & is_free).tolist():
            # One that is mostly held beside the others is a finding of its own.
            stands_in = 2 * (is_held[other] & ~is_covered).sum() > is_held[other].sum()
            if stands_in and is_covered.mean() < _SURE:
                members.append(other)
                is_covered |= is_held[other]
                is_free[other] = False
        found.append((columns[members], float(is_covered.mean())))
    found.sort(key=lambda one: -one[1])
    # So few draws cannot tell a probability from 1.
    doubts = np.array([max(1 - probability, 1 / n_draws) for _, probability in found])
    rates = np.where(doubts < 0.5, doubts.cumsum() / np.arange(1, len(found) + 1), 1)
    return [FeatureSet(*one, rate) for one, rate in zip(found, rates.tolist(), strict=True)]
