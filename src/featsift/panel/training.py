"""A panel while its training rows are at hand, so that it can be fitted at other sizes."""

from dataclasses import dataclass
from typing import Any

from featsift.data.dataset import Dataset
from featsift.panel.fitted import Panel
from featsift.panel.fitting import fit_model
from featsift.panel.models import AnyModel
from featsift.panel.selecting import Selection
from featsift.prepare.recipes import AnyStep
from featsift.runtime.arrays import Indices
from featsift.runtime.threads import cached


@dataclass(frozen=True, eq=False)
class Training:
    """The final fit and every fold build their models here.

    Attributes
    ----------
    data : Dataset
        The training rows after the `steps`, in the columns that `selection` refers to.
    model : str or estimator
        The kind of model that was asked for.
    seconds : float
        How long preparing and selecting took.
    """

    steps: list[AnyStep]
    data: Dataset
    selection: Selection
    model: Any
    seed: int
    seconds: float

    @cached
    def values(self) -> Dataset:
        """The chosen features, as the model sees them."""
        step, chosen = self.selection.step, self.selection.chosen
        return step.apply(self.data) if step else self.data.take_columns(chosen)

    @cached
    def panel(self) -> Panel:
        last = [self.selection.step] if self.selection.step else []
        model = fit_model(self.model, self.values, self.seed, kept=self.kept_names)
        return Panel(steps=[*self.steps, *last], model=model)

    @property
    def kept_names(self) -> list[str]:
        return self.data.names[self.selection.kept].tolist()

    def prepare(self, data: Dataset) -> Dataset:
        """Other rows of the same table, as `data` is."""
        for step in self.steps:
            data = step.apply(data)
        return data

    def model_of(self, columns: Indices) -> AnyModel:
        """The panel's kind of model, on other columns of `data`."""
        kind = self.panel.model.kind if self.model == "auto" else self.model
        return fit_model(kind, self.data.take_columns(columns), self.seed, kept=self.kept_names)
