"""The route for a few features that act together: stepwise search under a neighbour smoother."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import chdtri

from featsift.methods.auto.table import Path, Table
from featsift.runtime.arrays import Floats, Indices
from featsift.runtime.kernels import summing_kernel
from featsift.runtime.threads import thread_map

_MAX_SIZE = 10
# The share of the target's variance that a further feature must explain.
_PRICE = 0.005
# The pull towards the mean, in typical neighbours.
_PRIOR = 0.3


def neighbour_path(table: Table, seeds: list[Indices]) -> Path:
    """The best panel found at each size, up to the size where more features stop helping.

    The search runs on a short table, and starts from the `seeds`: sets that act together.
    """
    fixed = np.arange(table.n_fixed)
    search = _Stepwise(table)
    for seed in seeds:
        search.offer(np.union1d(fixed, seed))
    start = pd.unique(np.concatenate([fixed, *seeds, np.arange(table.n_features)]))
    search.run(start[: table.n_fixed + _MAX_SIZE])
    path, lowest = {}, np.inf
    for size, (loss, panel) in sorted(search.best.items()):
        if loss + _PRICE * size < lowest:
            path[size], lowest = panel, loss + _PRICE * size
    return path


class _Stepwise:
    """Keeps the best panel of each size while stepping down from one panel and up from none."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._smoother = Smoother(table)
        self._offered: set[frozenset[int]] = set()
        self.best: dict[int, tuple[float, Indices]] = {}

    def run(self, start: Indices) -> None:
        n_fixed = self._table.n_fixed
        self.offer(start)
        for size in range(len(start), max(n_fixed, 1), -1):
            self._shrink(size)
        self._grow(np.arange(n_fixed))
        for size in range(n_fixed + 1, len(start)):
            if self._grow(self.best[size][1]) and self._shrink(size + 1):
                self._grow(self.best[size][1])

    def offer(self, panel: Indices) -> bool:
        members = frozenset(panel.tolist())
        is_new = members not in self._offered
        self._offered.add(members)
        return is_new and self._extend(panel[:-1], panel[-1:])

    def _grow(self, panel: Indices) -> bool:
        return self._extend(panel, np.setdiff1d(np.arange(self._table.n_features), panel))

    def _shrink(self, size: int) -> bool:
        panel = self.best[size][1]
        places = range(self._table.n_fixed, size)
        return sum(self.offer(np.delete(panel, place)) for place in places) > 0

    def _extend(self, panel: Indices, joiners: Indices) -> bool:
        """Try each joiner with the panel, and say whether that gave a new best."""
        if not len(joiners):
            return False
        losses, size = self._smoother.losses(panel, joiners), len(panel) + 1
        is_better = size not in self.best or losses.min() < self.best[size][0] - 1e-6
        if is_better:
            self.best[size] = float(losses.min()), np.append(panel, joiners[losses.argmin()])
        return is_better


class Smoother:
    """Predicts each row from other subjects' rows, weighted by (1 + scale * distance²)^-8."""

    def __init__(self, table: Table) -> None:
        self._table = table
        values = table.evenly_scaled(np.arange(table.n_features))
        self._values = [np.ascontiguousarray(values[:, rows]) for rows in table.batches]

    def loss(self) -> float:
        """The loss with all the table's features."""
        features = np.arange(self._table.n_features)
        return float(self.losses(features[:-1], features[-1:])[0])

    def losses(self, panel: Indices, joiners: Indices) -> Floats:
        """With each joiner added to the panel, the squared error over the target's variance."""
        table = self._table
        spans = np.column_stack([table.starts[joiners], table.starts[joiners + 1]])

        def score(batch: int) -> Floats:
            rows, values = table.batches[batch], self._values[batch]
            own, subjects = values[table.outputs(panel)], table.subjects[rows]
            scale, prior = bandwidth(len(panel) + 1, len(subjects))
            edges = np.searchsorted(table.target[rows], np.arange(table.n_classes + 1))
            sums = np.zeros(len(joiners))
            responses, weights = table.responses[rows], table.weights[rows]
            _smooth(own, values, spans, subjects, responses, weights, edges, scale, prior, sums)
            return sums

        variance = 1 - 1 / table.n_classes if table.n_classes > 1 else 1
        sums = thread_map(score, range(len(self._values)))
        return np.sum(sums, axis=0) / (table.n_rows * variance)


@cache
def bandwidth(n_features: int, n_rows: int) -> tuple[np.float32, np.float32]:
    """The scale at which normal data would give a row √n neighbours, and the prior's weight."""
    distances = 2 * chdtri(n_features, (np.arange(n_rows) + 0.5) / n_rows)
    scales = np.geomspace(0.01 / n_features, 300, 200)
    weights = (1 + np.outer(scales, distances)) ** -8.0
    n_neighbours = weights.sum(axis=1) ** 2 / np.square(weights).sum(axis=1)
    best = np.abs(n_neighbours - np.sqrt(n_rows)).argmin()
    return np.float32(scales[best]), np.float32(_PRIOR * weights[best].sum() / np.sqrt(n_rows))


@summing_kernel
def _add_squares(distances: Floats, column: Floats, row: int) -> None:
    here = column[row]
    for other in range(len(distances)):
        distances[other] += (column[other] - here) * (column[other] - here)


@summing_kernel
def _smooth(
    own: Floats,
    values: Floats,
    spans: Indices,
    subjects: Indices,
    responses: Floats,
    weights: Floats,
    edges: Indices,
    scale: np.float32,
    prior: np.float32,
    sums: Floats,
) -> None:
    """Add each joiner's squared errors to `sums`. Class c has the rows from `edges[c]` on."""
    n_rows, n_responses = responses.shape
    one, outcomes = np.float32(1), responses[:, 0].copy()
    base, near = np.empty(n_rows, np.float32), np.empty(n_rows, np.float32)
    votes = np.empty(n_responses, np.float32)
    for row in range(n_rows):
        for other in range(n_rows):
            base[other] = 0
        for output in range(len(own)):
            _add_squares(base, own[output], row)
        for joiner in range(len(spans)):
            for other in range(n_rows):
                near[other] = base[other]
            for output in range(spans[joiner, 0], spans[joiner, 1]):
                _add_squares(near, values[output], row)
            total, subject = prior, subjects[row]
            for other in range(n_rows):
                weight = one / (one + scale * near[other])
                weight *= weight
                weight *= weight
                near[other] = weight * weight * weights[other] * (subjects[other] != subject)
                total += near[other]
            if len(edges) == 1:
                vote = np.float32(0)
                for other in range(n_rows):
                    vote += near[other] * outcomes[other]
                votes[0] = vote
            for code in range(len(edges) - 1):
                members, vote = near[edges[code] : edges[code + 1]], np.float32(0)
                for other in range(len(members)):
                    vote += members[other]
                votes[code] = vote - (total - prior) / n_responses
            for code in range(n_responses):
                sums[joiner] += weights[row] * (votes[code] / total - responses[row, code]) ** 2
