"""The default selector."""

from dataclasses import dataclass

from featsift.errors import notify
from featsift.methods.auto.choice import choose
from featsift.methods.auto.front import path_front
from featsift.methods.base import Selector
from featsift.methods.diagnostics import Diagnostics
from featsift.methods.front import Front
from featsift.methods.job import Job
from featsift.runtime.arrays import Indices


@dataclass(kw_only=True, repr=False, eq=False)
class AutoSelector(Selector):
    """Finds a panel that serves ordinary models well on new samples. It has nothing to tune.

    Two routes compete. Kernel elimination suits signal that is spread over many features, and a
    neighbour search suits a few features that act together. Inner cross-validation, which never
    splits a group, chooses the route and the size.

    `n_features_to_select` is an upper limit: fewer features come back when more would clearly
    predict worse. Exact copies of a column count as one.

    Attributes
    ----------
    route_ : str
        "kernel elimination" or "neighbour search".
    """

    _to_be_faster = "Leave out the columns that cannot matter, or use more cores."

    def _search(self, job: Job) -> Front:
        choice = choose(job)
        self.route_, self._size = choice.route, choice.size
        found, wanted = len(choice.panels[-1]), len(job.kept) + job.max_size
        # A size beyond the table gives every feature, whatever the front holds.
        if found < wanted and 0 < (self.n_features_to_select or 0) <= job.data.usable.size:
            notify(
                f"The panel has {found} feature{'s' * (found > 1)} rather than {wanted}, since "
                "more did not help to predict."
            )
        return path_front(job, choice.panels)

    def _diagnostics(self) -> Diagnostics:
        return Diagnostics(route=self.route_)

    def _choose(self) -> Indices:
        return self.front_.subset(self._size)
