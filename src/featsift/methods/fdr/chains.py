"""Chains of the sampler, each in a small working set of features that follows it about."""

from typing import NamedTuple

import numpy as np

from featsift.data.units import Units
from featsift.methods.fdr.gibbs import EFFECT_SCALE, EMPTY, Problem, sweep
from featsift.methods.fdr.latent import Bounds
from featsift.methods.fdr.shapes import FOLDED, N_SHAPES, SHARES
from featsift.methods.fdr.terms import Terms
from featsift.runtime.arrays import Floats, Indices
from featsift.runtime.progress import should_stop
from featsift.runtime.threads import thread_map


class _Round(NamedTuple):
    """Sweeps in one working set. A `boost` of the prior odds over 1 marks the warm-up."""

    n_sweeps: int
    boost: float = 1
    is_kept: bool = True


# A chain that grows from nothing stops at a few stand-ins for the sum of the real features. So it
# first takes too many, and with the latent values held still, which lets it move in long steps.
_ROUNDS = *[_Round(4, 8, False)] * 8, _Round(16, 1, False), *[_Round(48)] * 3
_N_CHAINS, _LEAST_CHAINS = 4, 2
MOST_TERMS = 100
_WORKING_FEATURES = 48
_FACTOR_ODDS = 0.04


def sample_models(
    terms: Terms, units: Units, outcomes: list[Bounds], rng: np.random.Generator
) -> Indices:
    """A row for each draw from the posterior: the outputs in its models, among `EMPTY`s."""
    n_chains = max(_N_CHAINS // len(outcomes), _LEAST_CHAINS)
    space = _Space(terms, units, len(outcomes))
    jobs = zip(outcomes * n_chains, rng.spawn(len(outcomes) * n_chains), strict=True)
    chains = thread_map(lambda job: space.run_chain(*job), list(jobs))
    draws = np.array([chain[: min(map(len, chains))] for chain in chains])
    by_outcome = draws.reshape(n_chains, len(outcomes), *draws.shape[1:]).transpose(0, 2, 1, 3)
    return by_outcome.reshape(-1, len(outcomes) * draws.shape[2])


class _Space:
    """Here a term's number is its output's times `N_SHAPES`, plus its shape. Factors come last."""

    def __init__(self, terms: Terms, units: Units, n_outcomes: int) -> None:
        self.terms, self.freedom = terms, units.freedom
        self.covariates = np.ascontiguousarray(units.basis.T)
        self.n_outputs = terms.values.shape[1]
        self.scanned = terms.values[: FOLDED + 1].reshape(-1, len(units.basis))
        self.squares = np.einsum("ij,ij->i", self.scanned, self.scanned)
        # A beta-binomial prior, under which each size is about nine tenths as likely as the last.
        sizes = np.arange(np.clip(self.freedom // 3, 1, MOST_TERMS))
        odds = (sizes + 1) / np.maximum(1.125 * terms.n_tried * n_outcomes + 4 - sizes, 1)
        self.odds = np.minimum(odds, 0.5)

    def run_chain(self, bounds: Bounds, rng: np.random.Generator) -> Indices:
        slots, latent = np.full(len(self.odds), EMPTY), bounds.middle.copy()
        ridge, factors = np.array([0.5 / EFFECT_SCALE]), self.terms.factors
        held, draws = factors[:0], [np.empty((0, len(slots)), np.intp)]
        for n_sweeps, boost, is_kept in _ROUNDS:
            if should_stop():
                break
            outputs = self._working_set(slots, held, latent, ridge[0])
            numbers = np.append(
                outputs[:, None] * N_SHAPES + np.arange(N_SHAPES),
                self.n_outputs * N_SHAPES + np.arange(len(factors)),
            )
            shaped = self.terms.values.transpose(1, 0, 2)[outputs].reshape(-1, len(latent))
            low, high = (bounds.middle,) * 2 if boost > 1 else (bounds.low, bounds.high)
            problem = Problem(
                np.concatenate([shaped, factors]),
                SHARES,
                self.covariates,
                self.freedom,
                low,
                high,
                np.minimum(self.odds * boost, 1),
                np.full(len(factors), _FACTOR_ODDS),
            )
            places = np.where(slots == EMPTY, EMPTY, np.searchsorted(numbers, slots))
            found = sweep(problem, places, latent, ridge, n_sweeps, rng)
            slots, held = np.append(numbers, EMPTY)[places], problem.terms[places[places != EMPTY]]
            if is_kept:
                is_feature = (found != EMPTY) & (found < len(shaped))
                draws.append(np.where(is_feature, numbers[found] // N_SHAPES, EMPTY))
        return np.concatenate(draws)

    def _working_set(self, slots: Indices, held: Floats, latent: Floats, ridge: float) -> Indices:
        """The model's outputs, and those that would do the most for it by joining or by a swap."""
        size = _WORKING_FEATURES + 2 * len(held)
        if size >= self.n_outputs:
            return np.arange(self.n_outputs)
        response = latent - (self.covariates @ latent) @ self.covariates
        inverse = np.linalg.inv((held @ held.T).astype(np.float64) + ridge * np.eye(len(held)))
        coefficients = inverse @ (held @ response)
        residuals = response - coefficients @ held
        # In units of the noise, a gain in the sum of squares is twice the log of a Bayes factor.
        squares = max(float(response @ residuals), 1e-9 * float(response @ response), 1e-99)
        noise = np.sqrt(squares / self.freedom)
        crossed = np.vstack([held, residuals / noise], dtype=np.float32) @ self.scanned.T
        loadings, products = inverse.astype(np.float32) @ crossed[:-1], crossed[-1]
        lengths = (self.squares - np.einsum("ij,ij->j", loadings, crossed[:-1])).clip(0)
        lengths += np.float32(ridge)
        cost = np.log(self.freedom / ridge) - 2 * np.log(self.odds[0] * (len(held) + 1) * SHARES[0])
        gains = np.square(products) / lengths - cost
        if len(held):
            pair = np.array([1 / inverse.diagonal(), coefficients / noise], np.float32)
            own, effects = pair[:, :, None]
            after = np.square(products + own * effects * loadings)
            after /= lengths + own * np.square(loadings)
            gains = np.maximum(gains, (after - own * np.square(effects)).max(axis=0))
        gains = gains.reshape(-1, self.n_outputs).max(axis=0)
        members = slots[slots != EMPTY] // N_SHAPES
        gains[members[members < self.n_outputs]] = np.inf
        return np.sort(np.argpartition(-gains, size)[:size])
