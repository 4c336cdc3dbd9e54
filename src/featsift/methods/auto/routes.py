"""Runs either route on some of a table's rows and features."""

from dataclasses import dataclass

import numpy as np

from featsift.methods.auto.kernel import kernel_path
from featsift.methods.auto.neighbours import Smoother, neighbour_path
from featsift.methods.auto.table import Path, Table, within
from featsift.methods.prefixes import SIZE_LADDER
from featsift.runtime.arrays import Indices
from featsift.runtime.threads import cached

# Sizes of the kernel route's panels: one joins the neighbour search's shortlist, one is its rival.
_HINT_SIZE, _RIVAL_SIZE = 10, 20
# The lead that a contest needs, as a share of the target's variance.
_LEAD = 0.02


@dataclass(frozen=True, eq=False)
class Routes:
    """The two paths through one set of training rows, in the whole table's feature numbers.

    Attributes
    ----------
    cap : int
        A size to pass through. Paths may go beyond it.
    swaps : bool
        Whether to improve the kernel route's small panels by swaps.
    """

    table: Table
    rows: Indices
    features: Indices
    cap: int
    swaps: bool
    seed: int

    @cached
    def kernel(self) -> Path:
        n_fixed, most = self.table.n_fixed, len(self.features)
        rungs = {*SIZE_LADDER, n_fixed, self.cap}
        sizes = [size for size in rungs if max(n_fixed, 1) <= size <= most]
        swap_up_to = self.cap if self.swaps else 0
        return self._renumbered(kernel_path(self._part(self.features), sizes, swap_up_to))

    @cached
    def neighbours(self) -> Path:
        hints = np.searchsorted(self.features, self._kernel_panel(_HINT_SIZE))
        rng = np.random.default_rng(self.seed)
        return self._renumbered(neighbour_path(self._part(self.features), hints, rng))

    def is_contest(self) -> bool:
        """Whether the neighbour search beats the kernel route even by its own, biased, measure."""
        panels = self.neighbours[max(self.neighbours)], self._kernel_panel(_RIVAL_SIZE)
        own, rival = (Smoother(self._part(panel)).loss() for panel in panels)
        return own < rival - _LEAD

    def _kernel_panel(self, n_free: int) -> Indices:
        return within(self.kernel, self.table.n_fixed + n_free)

    def _part(self, features: Indices) -> Table:
        # Not cached: the folds' copies would add up.
        return self.table.take(self.rows, features)

    def _renumbered(self, path: Path) -> Path:
        return {size: self.features[path[size]] for size in sorted(path)}
