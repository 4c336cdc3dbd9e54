"""A Gibbs sampler over which terms a linear model holds, with the coefficients integrated out.

The model is `latent = random effects + terms + noise`. Each latent value lies between two known
bounds, which covers measurements, ties, classes and censored times alike. A model is a row of
slots, each empty or holding a term. One step empties a slot and draws what fills it from all the
terms at once, so a feature and its look-alikes trade places freely.
"""

from typing import NamedTuple

import numpy as np

from featsift.runtime.arrays import Floats, Indices
from featsift.runtime.kernels import summing_kernel

EMPTY = -1
# The prior odds that a feature in the model has a further shape, before that shape's share.
_FURTHER_SHAPE_ODDS = 0.5
# The scale of the inverse gamma prior on the squared size of effects, in units of the noise.
EFFECT_SCALE = 0.1
# A ridge under this share of a term's squared length would drown in float32's rounding.
_LEAST_RIDGE = 1e-5
_SWEEPS_PER_RIDGE = 8


class Problem(NamedTuple):
    """What a run of sweeps does not change.

    Attributes
    ----------
    terms : float32 array of shape (n_terms, n_rows)
        Each feature's shapes in turn, whitened along the `axes`.
    shares : array of shape (n_shapes,)
        The prior share of each shape.
    axes : array of shape (n_axes, n_rows)
        Orthonormal directions in which the latent values have a random effect.
    damping : array of shape (n_axes,)
        The noise's spread over the whole spread in each: 0 for a covariate, whose effect is free.
    odds : array of shape (n_slots,)
        The prior odds that a given feature joins a model of so many features.
    """

    terms: Floats
    shares: Floats
    axes: Floats
    damping: Floats
    freedom: int
    low: Floats
    high: Floats
    odds: Floats


class _Fit(NamedTuple):
    """The ridge regressions of the latent values, and of every term, on the slots' terms."""

    slots: Indices
    inverse: Floats  # Of the slots' Gram matrix, with the ridge.
    coefficients: Floats
    loadings: Floats  # Each slot's coefficient in the regression of each term.
    lengths: Floats  # Each term's squared residual length, with the ridge.
    products: Floats  # Each term's product with the residuals.
    gram: Floats  # Filled row by row on demand; a negative diagonal marks a row as unknown.


@summing_kernel
def sweep(
    problem: Problem,
    slots: Indices,
    latent: Floats,
    ridge: Floats,
    n_sweeps: int,
    rng: np.random.Generator,
) -> Indices:
    """Update `slots`, `latent` and `ridge[0]` in place, and return the slots after each sweep."""
    terms = problem.terms
    n_terms, n_rows = terms.shape
    n_slots = len(slots)
    fit = _Fit(
        slots,
        np.zeros((n_slots, n_slots)),
        np.zeros(n_slots),
        np.empty((n_slots, n_terms)),
        np.empty(n_terms),
        np.empty(n_terms),
        np.empty((n_terms, n_terms), np.float32),
    )
    squares, weights = np.empty(n_terms), np.empty(n_terms)
    for term in range(n_terms):
        squares[term], fit.gram[term, term] = _dot(terms[term], terms[term]), -1
    is_hidden = False
    for row in range(n_rows):
        is_hidden |= problem.low[row] < problem.high[row]
    draws = np.empty((n_sweeps, n_slots), np.intp)
    for number in range(n_sweeps):
        if number % _SWEEPS_PER_RIDGE == 0:
            _rebuild(fit, terms, squares, ridge[0])
        unexplained = _regress(fit, problem, latent)
        noise = np.sqrt(unexplained / _chi_squared(problem.freedom, rng))
        _refill_slots(fit, problem, ridge[0], noise, weights, rng)
        for slot in range(n_slots):
            draws[number, slot] = slots[slot]
        effects = _draw_effects(fit, noise, rng)
        if (number + 1) % _SWEEPS_PER_RIDGE == 0:
            size = 2 * EFFECT_SCALE + _dot(effects, effects) / noise**2
            ridge[0] = max(_chi_squared(2 + _n_held(slots), rng) / size, _LEAST_RIDGE * n_rows)
        if is_hidden:
            _draw_latent(problem, slots, effects, noise, latent, rng)
    return draws


@summing_kernel
def _dot(one: Floats, other: Floats) -> float:
    total = one[0] * other[0]
    for place in range(1, len(one)):
        total += one[place] * other[place]
    return total


@summing_kernel
def _add_multiple(target: Floats, factor: float, source: Floats) -> None:
    for place in range(len(target)):
        target[place] += factor * source[place]


@summing_kernel
def _n_held(slots: Indices) -> int:
    count = 0
    for term in slots:
        count += term != EMPTY
    return count


@summing_kernel
def _chi_squared(freedom: int, rng: np.random.Generator) -> float:
    return 2 * rng.standard_gamma(freedom / 2)


@summing_kernel
def _rebuild(fit: _Fit, terms: Floats, squares: Floats, ridge: float) -> None:
    held = fit.slots.copy()
    for slot in range(len(held)):
        fit.slots[slot], fit.coefficients[slot] = EMPTY, 0
        for other in range(len(held)):
            fit.inverse[slot, other] = 0
    for term in range(len(terms)):
        fit.lengths[term], fit.products[term] = squares[term] + ridge, 0
    for slot in range(len(held)):
        if held[slot] != EMPTY:
            _insert(fit, terms, slot, held[slot], ridge)


@summing_kernel
def _regress(fit: _Fit, problem: Problem, latent: Floats) -> float:
    """Bring the fit up to date with the latent values, and return its penalised sum of squares."""
    centred = latent.copy()
    for place, axis in enumerate(problem.axes):
        _add_multiple(centred, (problem.damping[place] - 1) * _dot(axis, latent), axis)
    single = centred.astype(np.float32)
    for term in range(len(problem.terms)):
        fit.products[term] = _dot(problem.terms[term], single)
    own, total = np.zeros(len(fit.slots)), _dot(centred, centred)
    for slot, term in enumerate(fit.slots):
        if term != EMPTY:
            own[slot] = fit.products[term]
    for slot, term in enumerate(fit.slots):
        if term != EMPTY:
            fit.coefficients[slot] = _dot(fit.inverse[slot], own)
            _add_multiple(fit.products, -own[slot], fit.loadings[slot])
    return max(total - _dot(own, fit.coefficients), total * _LEAST_RIDGE / len(own))


@summing_kernel
def _insert(fit: _Fit, terms: Floats, slot: int, term: int, ridge: float) -> None:
    gram, new = fit.gram[term], fit.loadings[slot]
    if gram[term] < 0:
        for other in range(len(terms)):
            gram[other] = _dot(terms[term], terms[other])
    length, shared = max(fit.lengths[term], ridge), np.zeros(len(fit.slots))
    coefficient = fit.products[term] / length
    for other in range(len(terms)):
        new[other] = gram[other] / length
    for place, held in enumerate(fit.slots):
        if held != EMPTY:
            shared[place] = fit.loadings[place, term]
            _add_multiple(new, -gram[held] / length, fit.loadings[place])
    for other in range(len(terms)):
        fit.lengths[other] -= length * new[other] ** 2
        fit.products[other] -= length * new[other] * coefficient
    shared[slot] = -1
    for place, held in enumerate(fit.slots):
        if held != EMPTY:
            _add_multiple(fit.loadings[place], -shared[place], new)
        if held != EMPTY or place == slot:
            _add_multiple(fit.inverse[place], shared[place] / length, shared)
    _add_multiple(fit.coefficients, -coefficient, shared)
    fit.slots[slot] = term


@summing_kernel
def _remove(fit: _Fit, slot: int) -> None:
    old, shared = fit.loadings[slot], fit.inverse[slot].copy()
    length, coefficient = 1 / shared[slot], fit.coefficients[slot]
    for other in range(len(old)):
        fit.lengths[other] += length * old[other] ** 2
        fit.products[other] += length * old[other] * coefficient
    fit.slots[slot] = EMPTY
    _add_multiple(fit.coefficients, -coefficient * length, shared)
    for place, held in enumerate(fit.slots):
        if held != EMPTY:
            _add_multiple(fit.loadings[place], -shared[place] * length, old)
            _add_multiple(fit.inverse[place], -shared[place] * length, shared)
        fit.inverse[slot, place] = fit.inverse[place, slot] = 0
    fit.coefficients[slot] = 0


@summing_kernel
def _refill_slots(
    fit: _Fit,
    problem: Problem,
    ridge: float,
    noise: float,
    weights: Floats,
    rng: np.random.Generator,
) -> None:
    # Every empty slot faces the same choice until the model changes.
    is_known, vacancy, total = False, 0.0, 0.0
    for slot in range(len(fit.slots)):
        old = fit.slots[slot]
        if old != EMPTY or not is_known:
            vacancy = _weigh_terms(fit, problem, slot, ridge, noise, weights)
            total = vacancy
            for term in range(len(weights)):
                total += weights[term]
        new, rest = EMPTY, rng.random() * total - vacancy
        if old != EMPTY and rest >= 0:  # It mostly stays, so that is looked at first.
            rest -= weights[old]
            new = old if rest < 0 else EMPTY
        while rest >= 0 and new < len(weights) - 1:
            new += 1
            rest -= weights[new] * (new != old)
        if new != EMPTY and rest >= 0:  # Rounding ran past the last term.
            new = old
        is_known = old == new == EMPTY
        if new != old and old != EMPTY:
            _remove(fit, slot)
        if new != old and new != EMPTY:
            _insert(fit, problem.terms, slot, new, ridge)


@summing_kernel
def _weigh_terms(
    fit: _Fit, problem: Problem, slot: int, ridge: float, noise: float, weights: Floats
) -> float:
    """Fill `weights` with each term's chance of taking the slot; return that of its being empty."""
    n_terms, n_shapes = len(weights), len(problem.shares)
    own_length = 0.0 if fit.slots[slot] == EMPTY else 1 / fit.inverse[slot, slot]
    loadings = fit.lengths if fit.slots[slot] == EMPTY else fit.loadings[slot]
    pull, scale = own_length * fit.coefficients[slot], 0.5 / noise**2
    penalties = np.empty(n_terms)
    for term in range(n_terms):
        reciprocal = 1 / max(fit.lengths[term] + own_length * loadings[term] ** 2, ridge)
        weights[term] = scale * (fit.products[term] + pull * loadings[term]) ** 2 * reciprocal
        penalties[term] = np.sqrt(ridge * reciprocal)
    is_held, n_features, n_empty = np.zeros(n_terms // n_shapes, np.bool_), 0, len(fit.slots)
    for place, term in enumerate(fit.slots):
        if term != EMPTY and place != slot:
            weights[term] = penalties[term] = 0
            n_empty -= 1
            if not is_held[term // n_shapes]:
                is_held[term // n_shapes] = True
                n_features += 1
    for feature in range(len(is_held)):
        odds = _FURTHER_SHAPE_ODDS if is_held[feature] else problem.odds[n_features]
        for shape in range(n_shapes):
            penalties[feature * n_shapes + shape] *= odds * problem.shares[shape]
    top = 0.0
    for term in range(n_terms):
        if weights[term] > top:
            top = weights[term]
    for term in range(n_terms):
        # The exponential by a series and eight squarings, which vectorises.
        small = max(weights[term] - top, -80.0) / 256
        power = 1 + small * (1 + small * (1 / 2 + small * (1 / 6 + small / 24)))
        for _ in range(8):
            power *= power
        weights[term] = power * penalties[term]
    return n_empty * np.exp(-top)


@summing_kernel
def _draw_effects(fit: _Fit, noise: float, rng: np.random.Generator) -> Floats:
    """Coefficients from their posterior, each given those before it."""
    effects, covariance = fit.coefficients.copy(), fit.inverse.copy()
    for slot, term in enumerate(fit.slots):
        variance = covariance[slot, slot]
        if term != EMPTY and variance > 0:
            step = noise * rng.standard_normal() / np.sqrt(variance)
            _add_multiple(effects, step, covariance[slot])
            for later in range(slot + 1, len(effects)):
                if fit.slots[later] != EMPTY:
                    share = covariance[later, slot] / variance
                    _add_multiple(covariance[later], -share, covariance[slot])
    return effects


@summing_kernel
def _draw_latent(
    problem: Problem,
    slots: Indices,
    effects: Floats,
    noise: float,
    latent: Floats,
    rng: np.random.Generator,
) -> None:
    means = np.zeros(len(latent))
    for slot, term in enumerate(slots):
        if term != EMPTY:
            _add_multiple(means, effects[slot], problem.terms[term])
    for place, axis in enumerate(problem.axes):
        # Along the axis, the terms' part is unwhitened and the random effect is drawn.
        damping, whitened = problem.damping[place], _dot(axis, means)
        share = 1 - damping**2
        total = damping * whitened + share * _dot(axis, latent)
        total += noise * np.sqrt(share) * rng.standard_normal()
        _add_multiple(means, total - whitened, axis)
    for row, mean in enumerate(means):
        # A slice step, which needs no tail probabilities and never rejects.
        reach = np.sqrt((latent[row] - mean) ** 2 + 2 * noise**2 * rng.standard_exponential())
        low, high = max(mean - reach, problem.low[row]), min(mean + reach, problem.high[row])
        latent[row] = low + rng.random() * max(high - low, 0.0)
