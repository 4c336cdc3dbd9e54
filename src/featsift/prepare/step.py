"""What every preparation step offers."""

from typing import ClassVar, TypeVar

from featsift.data.dataset import Features
from featsift.runtime.records import Record

Samples = TypeVar("Samples", bound=Features)


class Step(Record, tag_field="name"):
    """A fitted step. It treats each sample alone, with what it learnt from the training rows."""

    description: ClassVar[str]
    # Whether it holds another library's objects, which JSON can only describe.
    is_foreign: ClassVar[bool] = False

    def apply(self, data: Samples) -> Samples:
        """The prepared table. Columns are found by name, and `data` is left as it is."""
        raise NotImplementedError

    def inputs(self, features: list[str]) -> list[str]:
        """The columns that must be measured to give these."""
        return features

    def other_inputs(self) -> list[str]:
        """Further columns that it reads, of which it can do without some."""
        return []

    def text_levels(self) -> dict[str, list[str]]:
        """The levels of the text columns that it reads."""
        return {}
