"""The elastic net, and the lasso as its special case."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from featsift.data.outcomes import Outcome
from featsift.errors import InputError
from featsift.methods.auto.pool import Pool, make_pool, whitened_responses
from featsift.methods.auto.reference import inner_folds
from featsift.methods.base import Selector
from featsift.methods.front import Front
from featsift.methods.job import Job
from featsift.methods.prefixes import prefix_front
from featsift.runtime.arrays import Floats, Indices, best_first
from featsift.runtime.kernels import summing_kernel
from featsift.runtime.threads import thread_map

# Penalties, as shares of the least that leaves every feature out.
_PENALTIES = np.geomspace(1, 1e-3, 31)
# The search for a penalty ends after this many in a row that do not lower the error by this share.
_PATIENCE, _LEAST_GAIN = 4, 0.002
# Descent ends when no step changes the squared error by more than this share of the penalty.
_TOLERANCE, _MOST_SWEEPS = 1e-4, 200


class Net(NamedTuple):
    """`slopes` on the pool's outputs, and the `held_out` predictions of `rows` at their penalty."""

    slopes: Floats
    held_out: Floats
    rows: Indices
    n_steps: int


def tune_net(pool: Pool, outcome: Outcome, l1_ratio: float, rng: np.random.Generator) -> Net:
    """Least squares on the whitened responses, at the penalty with the least held-out error."""
    responses, folds = whitened_responses(outcome), inner_folds(outcome, pool, rng)
    rows = np.concatenate([np.arange(0), *(test for _, test in folds)])
    paths = [net_path(pool, responses, train, l1_ratio) for train, _ in folds]

    def step(fold: int) -> Floats:
        (train, test), slopes = folds[fold], next(paths[fold])
        used = np.flatnonzero(slopes.any(axis=1))
        found = pool.values[used].T @ slopes[used]
        return found[test] + (responses[train] - found[train]).mean(axis=0)

    best, lowest, held_out = _PATIENCE, np.inf, responses[:0]
    for place in range(len(_PENALTIES) if folds else 0):
        found = np.vstack(thread_map(step, range(len(folds))))
        if (error := np.square(found - responses[rows]).sum()) < lowest * (1 - _LEAST_GAIN):
            best, lowest, held_out = place, error, found
        elif place >= best + _PATIENCE:
            break
    whole = net_path(pool, responses, np.arange(outcome.n_rows), l1_ratio)
    return Net(next(islice(whole, best, None)), held_out, rows, best)


def net_path(pool: Pool, responses: Floats, rows: Indices, l1_ratio: float) -> Iterator[Floats]:
    """The slopes at each of the falling penalties. The pool's fixed features have none."""
    n_fixed, values = pool.starts[pool.n_fixed], pool.values
    is_used = np.bincount(rows, minlength=len(responses))
    centred = (responses - responses[rows].mean(axis=0)) * is_used[:, None]
    highest = np.linalg.norm(values @ responses.astype(values.dtype), axis=1)[n_fixed:]
    slopes, residuals = (
        np.zeros((len(values), responses.shape[1])),
        centred[rows].T.astype("f4", "C"),
    )
    active = np.arange(n_fixed)
    for penalty in _PENALTIES * highest.max(initial=1e-9) / len(responses) * len(rows):
        while True:
            part = values[active].take(rows, axis=1).astype(np.float32)
            part -= part.mean(axis=1, keepdims=True)
            own, limits = slopes[active], np.where(active < n_fixed, 0, penalty)
            _descend(part, residuals, own, limits, 1 / l1_ratio - 1, _TOLERANCE * penalty)
            slopes[active], centred[rows] = own, residuals.T
            pulls = np.linalg.norm(values @ centred.astype(values.dtype), axis=1)
            pulls[active] = 0
            if not len(joiners := np.flatnonzero(pulls > penalty * (1 + _TOLERANCE))):
                break
            active = np.concatenate([active, joiners[best_first(pulls[joiners])[: len(rows)]]])
        active = active[slopes[active].any(axis=1) | (active < n_fixed)]
        yield slopes


@summing_kernel
def _descend(
    values: Floats, residuals: Floats, slopes: Floats, limits: Floats, ridge: float, enough: float
) -> None:
    """Coordinate descent, in which a feature enters for all responses or for none."""
    (n_outputs, n_rows), n_responses = values.shape, len(residuals)
    lengths, pulls = np.zeros(n_outputs), np.zeros(n_responses)
    for output in range(n_outputs):
        for row in range(n_rows):
            lengths[output] += values[output, row] ** 2
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for output in range(n_outputs):
            own, size = values[output], 1e-30
            for response in range(n_responses):
                product = np.float32(0)
                for row in range(n_rows):
                    product += own[row] * residuals[response, row]
                pulls[response] = product + lengths[output] * slopes[output, response]
                size += pulls[response] ** 2
            share = max(1 - limits[output] / np.sqrt(size), 0.0)
            share /= lengths[output] + ridge * limits[output] + 1e-9
            for response in range(n_responses):
                step = np.float32(share * pulls[response] - slopes[output, response])
                if step != 0:
                    slopes[output, response] = share * pulls[response]
                    largest = max(largest, step * step * lengths[output])
                    for row in range(n_rows):
                        residuals[response, row] -= step * own[row]
        if largest < enough:
            break


@dataclass(kw_only=True, repr=False, eq=False)
class ElasticNet(Selector):
    """Takes the features that the elastic net keeps, at the penalty that cross-validates best.

    Classes are fitted by least squares on their scores, which is sparse discriminant analysis.
    Kept features are not penalised. For another size, features are ranked by their coefficients,
    and then by the order in which smaller penalties let them in.

    Parameters
    ----------
    l1_ratio : float, default=0.5
        The lasso's share of the penalty. 1 is the lasso.
    """

    l1_ratio: float = 0.5

    def _check_options(self) -> None:
        super()._check_options()
        self._check_shares("l1_ratio")
        if not self.l1_ratio:
            raise InputError("l1_ratio is 0, which keeps every feature. Pass a number up to 1.")

    def _search(self, job: Job) -> Front:
        outcome = job.data.outcome
        pool = make_pool(job.data, job.kept, job.candidates, job.max_size * job.is_capped)
        net = tune_net(pool, outcome, self.l1_ratio, job.rng)

        def sizes(slopes: Floats) -> Floats:
            return np.bincount(pool.owners, np.square(slopes).sum(axis=1)).astype(float)

        keys = [sizes(net.slopes)]
        path = net_path(pool, whitened_responses(outcome), np.arange(outcome.n_rows), self.l1_ratio)
        for slopes in islice(path, net.n_steps + 1, None) if job.is_size_given else ():
            if np.count_nonzero(keys[-1]) >= job.max_size + len(job.kept):
                break
            keys.append(sizes(slopes))
        ranking = pool.columns[np.lexsort(-np.array(keys[::-1]))]
        ranking = np.concatenate([ranking, np.setdiff1d(job.candidates, ranking)])
        own_size = np.count_nonzero(keys[0][len(job.kept) :])
        ranking = ranking[~np.isin(ranking, job.kept)]
        return prefix_front(job, ranking, max(int(own_size), 0 if len(job.kept) else 1))
