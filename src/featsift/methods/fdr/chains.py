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
# The variance of the background of weak effects, over the noise's, and the prior of each.
_BACKGROUNDS = np.array([0, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1])
_BACKGROUND_PRIOR = np.array([6, 1, 1, 1, 1, 1, 1]) / 12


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
    """Here a term's number is its output's times `N_SHAPES`, plus its shape."""

    def __init__(self, terms: Terms, units: Units, n_outcomes: int) -> None:
        self.terms, self.freedom = terms, units.freedom
        self.covariates = units.basis.T
        self.axes = np.ascontiguousarray(np.vstack([self.covariates, terms.factors]))
        self.dampings = (1 + np.outer(_BACKGROUNDS, terms.excesses)) ** -0.5
        self.n_outputs = terms.values.shape[1]
        self.scanned = terms.values[: FOLDED + 1].reshape(-1, len(units.basis))
        self.squares = np.einsum("ij,ij->i", self.scanned, self.scanned)
        self.along = np.square(terms.factors @ self.scanned.T)
        # A beta-binomial prior, under which each size is about nine tenths as likely as the last.
        sizes = np.arange(np.clip(self.freedom // 3, 1, MOST_TERMS))
        odds = (sizes + 1) / np.maximum(1.125 * terms.n_tried * n_outcomes + 4 - sizes, 1)
        self.odds = np.minimum(odds, 0.5)

    def run_chain(self, bounds: Bounds, rng: np.random.Generator) -> Indices:
        slots, latent = np.full(len(self.odds), EMPTY), bounds.middle.copy()
        ridge, draws = np.array([0.5 / EFFECT_SCALE]), [np.empty((0, len(slots)), np.intp)]
        for n_sweeps, boost, is_kept in _ROUNDS:
            if should_stop():
                break
            members, shapes = np.divmod(slots[slots != EMPTY], N_SHAPES)
            held = self.terms.values[shapes, members]
            response = latent - (self.covariates @ latent) @ self.covariates
            damping = self._draw_damping(held, response, ridge[0], rng)
            outputs = self._working_set(members, held, response, damping, ridge[0])
            numbers = (outputs[:, None] * N_SHAPES + np.arange(N_SHAPES)).ravel()
            terms = self.terms.values.transpose(1, 0, 2)[outputs].reshape(len(numbers), -1)
            low, high = (bounds.middle,) * 2 if boost > 1 else (bounds.low, bounds.high)
            problem = Problem(
                np.ascontiguousarray(self._whiten(terms, damping)),
                SHARES,
                self.axes,
                np.append(np.zeros(len(self.covariates)), damping),
                self.freedom,
                low,
                high,
                np.minimum(self.odds * boost, 1),
            )
            places = np.where(slots == EMPTY, EMPTY, np.searchsorted(numbers, slots))
            found = np.append(numbers, EMPTY)[sweep(problem, places, latent, ridge, n_sweeps, rng)]
            slots = found[-1]
            if is_kept:
                draws.append(np.where(found == EMPTY, EMPTY, found // N_SHAPES))
        return np.concatenate(draws)

    def _whiten(self, rows: Floats, damping: Floats) -> Floats:
        if (damping == 1).all():
            return rows
        factors = self.terms.factors
        return rows + (rows @ factors.T * (damping - 1).astype(rows.dtype)) @ factors

    def _draw_damping(
        self, held: Floats, response: Floats, ridge: float, rng: np.random.Generator
    ) -> Floats:
        """A Gibbs step for the background's variance, given the model."""
        rows = np.vstack([held, response / (np.linalg.norm(response) or 1)])
        along = rows @ self.terms.factors.T
        grams = rows @ rows.T - (along * (1 - np.square(self.dampings))[:, None]) @ along.T
        grams += np.diag(np.append(np.full(len(held), ridge), 1e-9))
        own, whole = (np.linalg.slogdet(part)[1] for part in (grams[:, :-1, :-1], grams))
        levels = np.log(self.dampings).sum(axis=1) - own / 2 - (whole - own) * self.freedom / 2
        return self.dampings[
            (levels + np.log(_BACKGROUND_PRIOR) + rng.gumbel(size=len(own))).argmax()
        ]

    def _working_set(
        self, members: Indices, held: Floats, response: Floats, damping: Floats, ridge: float
    ) -> Indices:
        """The model's outputs, and those that would do the most for it by joining or by a swap."""
        size = _WORKING_FEATURES + 2 * len(held)
        if size >= self.n_outputs:
            return np.arange(self.n_outputs)
        held, response = self._whiten(held, damping), self._whiten(response, damping)
        inverse = np.linalg.inv((held @ held.T).astype(np.float64) + ridge * np.eye(len(held)))
        coefficients = inverse @ (held @ response)
        residuals = response - coefficients @ held
        # In units of the noise, a gain in the sum of squares is twice the log of a Bayes factor.
        squares = max(float(response @ residuals), 1e-9 * float(response @ response), 1e-99)
        noise = np.sqrt(squares / self.freedom)
        crossed = self._whiten(np.vstack([held, residuals / noise], dtype=np.float32), damping)
        crossed = crossed @ self.scanned.T
        loadings, products = inverse.astype(np.float32) @ crossed[:-1], crossed[-1]
        lengths = self.squares - (1 - np.square(damping)).astype(np.float32) @ self.along
        lengths = (lengths - np.einsum("ij,ij->j", loadings, crossed[:-1])).clip(0)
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
        gains[members] = np.inf
        return np.sort(np.argpartition(-gains, size)[:size])
