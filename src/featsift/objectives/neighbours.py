"""The leave-one-out error of k nearest neighbours."""

from copy import copy

import numpy as np

from featsift.data.dataset import Dataset
from featsift.data.prepare import Standardiser
from featsift.objectives.base import Objective
from featsift.objectives.measures import MEASURES, Scoring, check_scoring, standard_errors
from featsift.objectives.neighbour_kernels import predict_left_out
from featsift.runtime.arrays import NO_INDICES, Floats, Indices, Masks
from featsift.runtime.lanes import LANES
from featsift.runtime.threads import spread

# Each thread holds all distances between rows: 400 MB at this limit.
MAX_ROWS = 10_000
# Work is counted in squared differences, of which a core does some 40 a nanosecond.
_WORK_PER_CALL = 2e9
_WORK_WORTH_A_THREAD = 1e7
# Finding the neighbours costs about as much as the distances of this many features.
_OVERHEAD_FEATURES = 30


class NeighbourError(Objective):
    """Each row is predicted from its nearest other rows, on standardised columns.

    With groups, a row's neighbours all come from other groups.
    """

    def __init__(
        self,
        data: Dataset,
        columns: Indices,
        kept: Indices = NO_INDICES,
        *,
        scoring: Scoring = None,
        n_neighbors: int = 5,
    ) -> None:
        self.columns, self.kept = columns, kept
        self._measure = MEASURES[check_scoring(scoring, data)]
        self.measure = self._measure.label
        self._order = np.argsort(data.target, kind="stable")
        self._truth = data.take_columns(NO_INDICES).take_rows(self._order)

        scaler = Standardiser.fit(data, np.concatenate([kept, columns]))
        owners = scaler.owners
        n_padded = -(-data.n_rows // LANES) * LANES
        self._features = np.zeros((len(owners), n_padded), dtype=np.float32)
        for part, block in data.blocks(scaler.columns[owners]):
            self._features[part, : data.n_rows] = scaler.scale(block[self._order], part).T
        self._owners = np.maximum(owners - len(kept), -1)

        subjects = self._truth.subjects
        samples, rows = np.nonzero(subjects[:, None] == subjects)
        self._barred = (samples // LANES * n_padded + rows) * LANES + samples % LANES
        self._k = int(min(n_neighbors, data.n_rows - np.bincount(subjects).max()))
        self._class_ends = np.cumsum(data.class_counts) if data.is_classification else NO_INDICES
        # float32 holds standardised outcomes well, whatever their unit.
        self._centre, self._spread = data.target.mean(), data.target.std() or 1
        self._outcomes = ((self._truth.target - self._centre) / self._spread).astype(np.float32)

    def __call__(self, masks: Masks) -> Floats:
        return self._measure.errors(self._predict_sorted(masks), self._truth)

    def single_errors(self, bits: range) -> Floats:
        # The kernel reads whole masks, so it is shown only these features and the kept ones.
        n_kept, first, last = np.searchsorted(self._owners, [0, bits.start, bits.stop])
        outputs = np.r_[:n_kept, first:last]
        narrow = copy(self)
        narrow._features = self._features[outputs]
        narrow._owners = np.maximum(self._owners[outputs] - bits.start, -1)
        return narrow(np.eye(len(bits), dtype=bool))

    def standard_errors(self, masks: Masks) -> Floats:
        return standard_errors(self._measure, self._predict_sorted(masks), self._truth)

    def predict(self, masks: Masks) -> Floats:
        """Each row's left-out class number or outcome, of shape (n_masks, n_rows)."""
        return self._predict_sorted(masks)[:, np.argsort(self._order)]

    def _predict_sorted(self, masks: Masks) -> Floats:
        masks = np.ascontiguousarray(masks)
        n_rows = len(self._outcomes)
        predictions = np.empty((len(masks), self._features.shape[1]), dtype=np.float32)
        shared = self._features, self._owners, self._barred, self._outcomes, self._class_ends

        def predict(part: slice) -> None:
            predict_left_out(*shared, self._k, masks[part], predictions[part])

        size = np.count_nonzero(masks) / max(len(masks), 1) + len(self.kept)
        work = n_rows**2 / 2 * (size + _OVERHEAD_FEATURES)
        if work * len(masks) < _WORK_WORTH_A_THREAD:
            predict(slice(None))
        else:
            spread(predict, len(masks), step=int(_WORK_PER_CALL / work))
        if self._truth.is_classification:
            return predictions[:, :n_rows]
        return predictions[:, :n_rows].astype(np.float64) * self._spread + self._centre
