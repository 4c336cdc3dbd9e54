"""The sampler against the posterior worked out over every model."""

from itertools import product

import numpy as np
from scipy import stats

from featsift.methods.fdr.gibbs import EFFECT_SCALE, EMPTY, Problem, sweep

# Two features with two shapes each, and one factor.
SHARES, ODDS, FACTOR_ODDS = np.array([0.7, 0.3]), np.array([0.3, 0.6, 1, 1, 1]), np.array([0.2])
MODELS = np.array(list(product([False, True], repeat=5)))
RIDGES = stats.expon(scale=1 / EFFECT_SCALE).ppf((np.arange(200) + 0.5) / 200)


def prior(model):
    shapes = model[:4].reshape(2, 2)
    n_features = shapes.any(axis=1).sum()
    further = 0.5 ** (shapes.sum() - n_features)
    chosen = np.append(np.tile(SHARES, 2), FACTOR_ODDS)[model]
    return ODDS[:n_features].prod() * further * chosen.prod()


def exact_inclusion(likelihood):
    weights = np.array([prior(model) * likelihood(model) for model in MODELS])
    return weights @ MODELS / weights.sum()


def sampled_inclusion(terms, covariates, low, start, high):
    freedom = terms.shape[1] - len(covariates)
    problem = Problem(terms, SHARES, covariates, freedom, low, high, ODDS, FACTOR_ODDS)
    slots, latent, ridge, rng = (
        np.full(5, EMPTY),
        start.copy(),
        np.ones(1),
        np.random.default_rng(0),
    )
    draws = []
    for _ in range(400):
        draws.append(sweep(problem, slots, latent, ridge, 96, rng))
        if np.isinf(high).any():  # Two classes leave the scale free to wander off.
            latent /= latent.std()
    return (np.concatenate(draws)[:, :, None] == np.arange(5)).any(axis=1).mean(axis=0)


def correlated_terms(n_rows, rng):
    return (rng.normal(size=(5, n_rows)) + rng.normal(size=n_rows)).astype(np.float32)


def test_draws_follow_the_exact_posterior_of_a_measurement():
    rng = np.random.default_rng(1)
    terms = correlated_terms(25, rng)
    terms -= terms.mean(axis=1, keepdims=True)
    y = 3 + 0.5 * terms[0] + 0.3 * terms[3] + rng.normal(size=25)

    def likelihood(model):
        spreads = np.eye(25) + terms[model].T @ terms[model] / RIDGES[:, None, None]
        squares = np.linalg.inv(spreads) @ (y - y.mean()) @ (y - y.mean())
        return np.mean(np.linalg.det(spreads) ** -0.5 * squares**-12)

    exact = exact_inclusion(likelihood)
    assert np.ptp(exact) > 0.3
    found = sampled_inclusion(terms, np.full((1, 25), 0.2), y, y, y)
    np.testing.assert_allclose(found, exact, atol=0.015)


def test_draws_follow_the_exact_posterior_of_two_classes():
    rng = np.random.default_rng(2)
    terms = 3 * correlated_terms(7, rng)
    signs = np.sign(terms[1]).astype(float)
    effects = rng.normal(size=(40_000, 5)) / np.sqrt(RIDGES.repeat(200))[:, None]

    def likelihood(model):
        return stats.norm.cdf(effects[:, model] @ terms[model] * signs).prod(axis=1).mean()

    exact = exact_inclusion(likelihood)
    assert np.ptp(exact) > 0.2
    low, high = np.where(signs > 0, 0, -np.inf), np.where(signs > 0, np.inf, 0)
    found = sampled_inclusion(terms, np.empty((0, 7)), low, signs, high)
    np.testing.assert_allclose(found, exact, atol=0.025)
