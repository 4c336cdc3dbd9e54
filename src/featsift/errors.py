"""The error and the warning that featsift raises on purpose."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """The data or an option cannot be used. The message says why, and what to do."""


class Notice(UserWarning):
    """Something about a run that its user should know, such as that rows were sampled."""


_is_silenced = ContextVar("silenced", default=False)


def notify(message: str) -> None:
    if not _is_silenced.get():
        warnings.warn(message, Notice, stacklevel=2)


@contextmanager
def silenced() -> Iterator[None]:
    """Drop notices in this thread alone, where they would only repeat those of an outer fit."""
    token = _is_silenced.set(True)
    try:
        yield
    finally:
        _is_silenced.reset(token)


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional package, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the package {module}. "
            f'In the featsift folder, run: pip install ".[{extra}]"'
        ) from error
