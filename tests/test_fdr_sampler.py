"""The sampler against the posterior worked out over every model."""

from itertools import product

import numpy as np
from scipy import stats

from featsift.methods.fdr.gibbs import EFFECT_SCALE, EMPTY, Problem, sweep

# Two features with two shapes each.
SHARES, ODDS = np.array([0.7, 0.3]), np.array([0.3, 0.6, 1, 1])
MODELS = np.array(list(product([False, True], repeat=4)))
RIDGES = stats.expon(scale=1 / EFFECT_SCALE).ppf((np.arange(200) + 0.5) / 200)
# The spread of a random effect along one direction, in units of the noise.
SPREAD = 3


def prior(model):
    n_features = model.reshape(2, 2).any(axis=1).sum()
    further = 0.5 ** (model.sum() - n_features)
    return ODDS[:n_features].prod() * further * np.tile(SHARES, 2)[model].prod()


def exact_inclusion(likelihood):
    weights = np.array([prior(model) * likelihood(model) for model in MODELS])
    return weights @ MODELS / weights.sum()


def sampled_inclusion(terms, axis, covariates, low, start, high):
    damping = np.append((1 + SPREAD**2) ** -0.5, np.zeros(len(covariates)))
    whitened = (terms + (damping[0] - 1) * np.outer(terms @ axis, axis)).astype(np.float32)
    axes, freedom = np.vstack([axis, covariates]), len(axis) - len(covariates)
    problem = Problem(whitened, SHARES, axes, damping, freedom, low, high, ODDS)
    slots, latent, ridge = np.full(4, EMPTY), start.copy(), np.ones(1)
    draws, rng = [], np.random.default_rng(0)
    for _ in range(600):
        draws.append(sweep(problem, slots, latent, ridge, 96, rng))
        if np.isinf(high).any():  # Two classes leave the scale free to wander off.
            latent /= latent.std()
    return (np.concatenate(draws)[:, :, None] == np.arange(4)).any(axis=1).mean(axis=0)


def correlated_terms(n_rows, rng):
    shared = stats.zscore(rng.normal(size=n_rows))
    return stats.zscore(rng.normal(size=(4, n_rows)) + shared, axis=1), shared / np.sqrt(n_rows)


def test_draws_follow_the_exact_posterior_of_a_measurement():
    rng = np.random.default_rng(1)
    terms, axis = correlated_terms(25, rng)
    y = 3 + 0.9 * terms[0] + 0.3 * terms[3] + rng.normal(size=25)

    def likelihood(model):
        spreads = terms[model].T @ terms[model] / RIDGES[:, None, None]
        spreads += np.eye(25) + SPREAD**2 * np.outer(axis, axis)
        squares = np.linalg.inv(spreads) @ (y - y.mean()) @ (y - y.mean())
        return np.mean(np.linalg.det(spreads) ** -0.5 * squares**-12)

    exact = exact_inclusion(likelihood)
    assert np.ptp(exact) > 0.3
    found = sampled_inclusion(terms, axis, np.full((1, 25), 0.2), y, y, y)
    np.testing.assert_allclose(found, exact, atol=0.015)


def test_draws_follow_the_exact_posterior_of_two_classes():
    rng = np.random.default_rng(2)
    terms, axis = correlated_terms(7, rng)
    terms *= 4
    signs = np.sign(terms[1])
    effects = rng.normal(size=(40_000, 4)) / np.sqrt(RIDGES.repeat(200))[:, None]
    background = SPREAD * rng.normal(size=(40_000, 1)) * axis

    def likelihood(model):
        means = effects[:, model] @ terms[model] + background
        return stats.norm.cdf(means * signs).prod(axis=1).mean()

    exact = exact_inclusion(likelihood)
    assert np.ptp(exact) > 0.2
    low, high = np.where(signs > 0, 0, -np.inf), np.where(signs > 0, np.inf, 0)
    found = sampled_inclusion(terms, axis, np.empty((0, 7)), low, signs, high)
    np.testing.assert_allclose(found, exact, atol=0.02)
