"""The default selector."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from featsift.errors import notify, option
from featsift.methods.auto.choice import choose
from featsift.methods.auto.front import path_front
from featsift.methods.auto.projection import Projector
from featsift.methods.base import Selector
from featsift.methods.diagnostics import Diagnostics
from featsift.methods.front import Front
from featsift.methods.job import Job

# A signal is called thin if the panel keeps less than this share of it, and it is this strong.
_THIN, _LEAST_EXPLAINED = 0.75, 0.1


@dataclass(kw_only=True, repr=False, eq=False)
class AutoSelector(Selector):
    """Finds the few features that do what a model of all features does. It has nothing to tune.

    It fits a Bayesian regression on all features, and adds features until they nearly reproduce
    its predictions. If squares or products of features explain what that model missed, a search
    among nearest neighbours competes. No inner estimate lets a subject's rows predict each other.

    `n_features_to_select` is an upper limit: the neighbour search stops where more features would
    predict worse. Exact copies of a column count as one.

    When a size is given and some other model will be fitted to the chosen columns, as in a
    scikit-learn pipeline, they are chosen by kernel elimination, which serves such models better.

    Attributes
    ----------
    route_ : str
        "projection", "kernel elimination" or "neighbour search".
    """

    _to_be_faster = "Leave out the columns that cannot matter, or use more cores."

    @contextmanager
    def serving_projection(self) -> Iterator[list[Projector]]:
        """Fit for the default model, and list the reference, which a selector never keeps."""
        self._projectors: list[Projector] = []
        try:
            yield self._projectors
        finally:
            del self._projectors

    def _search(self, job: Job) -> Front:
        is_served = hasattr(self, "_projectors")
        choice = choose(job, eliminates=job.is_size_given and not is_served)
        self.route_ = choice.route
        if is_served:
            self._projectors.append(choice.projector)
        found, wanted = len(choice.panels[-1]), len(job.kept) + job.max_size
        # A size beyond the table gives every feature, whatever the front holds.
        if found < wanted and 0 < (self.n_features_to_select or 0) <= job.data.usable.size:
            notify(
                f"The panel has {found} feature{'s' * (found > 1)} rather than {wanted}, since "
                "more did not help to predict."
            )
        is_strong = choice.projector.reference.error < 1 - _LEAST_EXPLAINED
        if choice.kept < _THIN and is_strong and not job.is_size_given:
            notify(
                f"The signal is spread over many features. A panel of {choice.size} keeps about "
                f"{round(choice.kept * 20) / 20:.0%} of what a model of all of them explains. "
                f"Set {option('n_features_to_select')} for a larger one."
            )
        front = path_front(job, choice)
        return replace(front, choice=front.subset(choice.size))

    def _diagnostics(self) -> Diagnostics:
        return Diagnostics(route=self.route_)
