"""The error and the warning that featsift raises on purpose."""

import warnings
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """The data or an option cannot be used. The message says why, and what to do."""


class Notice(UserWarning):
    """Something about a run that its user should know, such as that rows were sampled."""


def notify(message: str) -> None:
    warnings.warn(message, Notice, stacklevel=2)


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional package, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the package {module}. "
            f'In the featsift folder, run: pip install ".[{extra}]"'
        ) from error
