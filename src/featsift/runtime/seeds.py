"""Random generators. NumPy's global state is never read or changed."""

from typing import TypeAlias

import numpy as np

from featsift.errors import InputError

Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None


def make_rng(random_state: Seed) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = int(random_state.randint(2**31 - 1))
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"random_state is {random_state!r}. Pass a whole number from 0 up, or None."
        ) from error


def as_seed(random_state: Seed) -> int:
    """A whole number as it is, or else one drawn from the generator."""
    rng = make_rng(random_state)
    return int(random_state) if isinstance(random_state, int | np.integer) else draw_seed(rng)


def draw_seed(rng: np.random.Generator) -> int:
    """A seed for scikit-learn, which does not take a `Generator`."""
    return int(rng.integers(2**31 - 1))
