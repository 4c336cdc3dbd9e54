"""From the `prepare` option to fitted steps."""

from collections.abc import Sequence
from typing import TypeAlias

from featsift.data.dataset import Dataset
from featsift.errors import InputError, listed, option
from featsift.prepare.counts import LogCpm
from featsift.prepare.transformers import Transformers
from featsift.runtime.arrays import Indices

AnyStep: TypeAlias = LogCpm | Transformers
Prepare: TypeAlias = str | Sequence[str] | None

STEPS = {"log-cpm": LogCpm}


def step_names(prepare: Prepare) -> list[str]:
    names = prepare.split(",") if isinstance(prepare, str) else list(prepare or ())
    if unknown := [name for name in names if name not in {"auto", "none", *STEPS}]:
        raise InputError(
            f"There is no step {unknown[0]!r} for {option('prepare')}. "
            f"Pass 'auto', 'none', or any of {listed(STEPS, len(STEPS))}."
        )
    return [name for name in names if name in STEPS]


def fit_steps(prepare: Prepare, data: Dataset, kept: Indices) -> tuple[list[AnyStep], Dataset]:
    """The fitted steps, and the table after them. Kept columns are never taken for counts."""
    steps: list[AnyStep] = []
    for name in step_names(prepare):
        steps.append(STEPS[name].fit(data, kept))
        data = steps[-1].apply(data)
    return steps, data
