"""What each column of a synthetic table is for."""

from typing import Any

import numpy as np

from featsift.errors import InputError, listed
from featsift.runtime.arrays import Array

ROLES = ("relevant", "redundant", "irrelevant")


def check_roles(roles: Any, n_features: int | None = None) -> Array:
    """The roles as an array of text, with one for each column and at least one "relevant"."""
    roles = np.asarray(roles).astype(str)
    if roles.ndim != 1 or n_features not in (None, len(roles)):
        raise InputError(f"roles has shape {roles.shape}. Pass one role for each column of X.")
    if len(unknown := np.setdiff1d(roles, ROLES)):
        raise InputError(f"roles holds {listed(unknown)}. Use only {listed(ROLES)}.")
    if "relevant" not in roles:
        raise InputError("No column has the role 'relevant', so there is nothing to recover.")
    return roles
