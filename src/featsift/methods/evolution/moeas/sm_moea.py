"""SM-MOEA: a steering matrix shrinks each member, and an elite repairs it."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.special import xlogy

from featsift.data.dataset import Dataset
from featsift.methods.evolution.moeas.bitsets import pack, unpack
from featsift.methods.evolution.moeas.kernels import steer
from featsift.methods.evolution.moeas.sparse_ea import ScoredEvolution
from featsift.methods.evolution.population import Population
from featsift.runtime.arrays import Array, Floats, Indices, Masks

_REWARD = math.exp(0.8 / math.sqrt(2))
_PENALTY = math.exp(-0.2 / math.sqrt(2))
_N_LEVELS = 256
# Cells of the steering matrix that are blended at a time, to stay in cache.
_BLOCK_CELLS = 2**16


@dataclass(eq=False)
class SMMOEAEvolution(ScoredEvolution):
    """Cheng, Chu, Xu and Zhang's steering-matrix-based algorithm.

    Attributes
    ----------
    weights : array of shape (n_features,)
        From `information_weights`.
    attenuation : float
        The source's gamma: how fast the pressure to drop features fades.
    as_paper : bool
        Follow the paper where it differs from its authors' code.
    steering : float32 array of shape (population_size, n_features)
        How much each member values each feature.
    """

    weights: Floats
    attenuation: float
    as_paper: bool
    steering: Floats = field(init=False)

    def start(self) -> Population:
        population = super().start()
        self.steering = np.zeros(population.masks.shape, dtype=np.float32)
        self.refresh(population, memory=0)
        return population

    def vary(self, parents: Population) -> Masks:
        rng, is_elite = self.problem.rng, parents.ranks == 0
        guides = rng.choice(np.flatnonzero(is_elite), len(parents))
        guides[is_elite] = np.flatnonzero(is_elite)
        means = np.einsum("ij->i", self.steering) / np.float32(self.problem.n_features)
        pressure = math.exp(-self.attenuation * self.problem.generation)
        bitsets = pack(parents.masks)
        steer(bitsets, guides, self.steering, means, pressure, self.as_paper, rng)
        return unpack(bitsets, self.problem.n_features)

    def survive(self, parents: Population, children: Population) -> Population:
        is_elite = children.ranks == 0
        # Equal errors must not beat each other by the rounding of their mean.
        old, new = parents.errors[parents.ranks == 0].mean(), children.errors[is_elite].mean()
        if new >= old or math.isclose(new, old, rel_tol=1e-10):
            self.refresh(children, memory=0 if self.as_paper else 0.7)
            return children
        for member in np.flatnonzero(is_elite & (children.keys != parents.keys)):
            row, before, after = (
                self.steering[member],
                parents.masks[member],
                children.masks[member],
            )
            gained = after & ~before
            row[gained] = np.minimum(row[gained] * _REWARD, np.inf if self.as_paper else 1)
            row[before & ~after] *= _PENALTY
        return children

    def refresh(self, population: Population, memory: float) -> None:
        """Blend the steering matrix with the product of members' standing and features' weights."""
        count, ranks = len(population), population.ranks
        is_ahead = ranks[:, None] < ranks
        if self.as_paper:
            is_ahead &= population.sizes[:, None] <= population.sizes
            is_ahead &= population.errors[:, None] <= population.errors
        standing = is_ahead.sum(axis=1) / (count if self.as_paper else count**2)
        standing = ((1 - memory) * standing).astype(np.float32)
        weights = self.weights.astype(np.float32)
        step = max(_BLOCK_CELLS // len(weights), 1)
        for start in range(0, count, step):
            block = self.steering[start : start + step]
            block *= memory
            block += standing[start : start + step, None] * weights


def information_weights(data: Dataset, columns: Indices, *, normalised: bool) -> Floats:
    """Each column's mutual information with the target, both on 256 levels. They sum to 1.

    With `normalised`, each is first divided by the sum of the two entropies.
    """
    target = _levels(data.outcome.by_first_row().values[None])
    weights = np.empty(len(columns))
    for part in data.split(np.arange(len(columns))):
        block = data.columns(columns[part])
        levels = _levels(block.T)
        apart = _entropies(levels) + _entropies(target)
        shared = np.maximum(apart - _entropies(levels * _N_LEVELS + target), 0).round(12)
        weights[part] = shared / np.where(apart > 0, apart, 1) if normalised else shared
    return weights / weights.sum() if weights.any() else np.full(len(columns), 1 / len(columns))


def _levels(rows: Array) -> Indices:
    """Each row scaled from 0 to 255 and rounded. A missing value is a level of its own."""
    rows = rows.astype(np.float64, order="C")
    rows -= np.fmin.reduce(rows, axis=1, keepdims=True)
    spans = np.fmax.reduce(rows, axis=1, keepdims=True)
    rows *= (_N_LEVELS - 1) / np.where(spans > 0, spans, 1)
    return np.fmin(rows + 0.5, _N_LEVELS).astype(np.int32)


def _entropies(rows: Indices) -> Floats:
    ordered, n_samples = np.sort(rows, axis=1), rows.shape[1]
    is_new = np.ones(rows.shape, dtype=bool)
    is_new[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(is_new)
    shares = np.arange(n_samples + 1) / n_samples
    terms = xlogy(shares, shares)[np.diff(starts, append=rows.size)]
    return -np.add.reduceat(terms, np.flatnonzero(starts % n_samples == 0))
