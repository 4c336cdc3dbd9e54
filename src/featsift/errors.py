"""The error and the warning that featsift raises on purpose, and the words in them."""

import os
import shlex
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from importlib import import_module
from itertools import islice
from subprocess import list2cmdline
from types import ModuleType
from typing import Any

# The options whose flag is not their Python name with dashes.
_FLAGS = {
    "covariates": "covariate",
    "groups": "group",
    "max_features": "max-size",
    "n_features_to_select": "size",
    "n_folds": "folds",
    "n_jobs": "jobs",
    "n_repeats": "repeats",
    "random_state": "seed",
}


class InputError(ValueError):
    """The data or an option cannot be used. The message says why, and what to do."""


class Notice(UserWarning):
    """Something about a run that its user should know, such as that rows were sampled."""


_listener: ContextVar[Callable[[str], object] | None] = ContextVar("listener", default=None)
_is_command = ContextVar("command", default=False)


@contextmanager
def holding(variable: ContextVar[Any], value: Any) -> Iterator[Any]:
    """Set a variable for a block, in this thread and the work that it spreads."""
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


def _warn(message: str) -> None:
    warnings.warn(message, Notice, stacklevel=3)


def notify(message: str) -> None:
    (_listener.get() or _warn)(message)


def silenced() -> AbstractContextManager[Any]:
    """Drop notices where they would only repeat those of an outer fit."""
    return holding(_listener, lambda message: None)


@contextmanager
def recording_notices(show: Callable[[str], object] | None = None) -> Iterator[list[str]]:
    """List each distinct notice of a block, and pass it to `show` or else on its usual way."""
    seen: list[str] = []
    forward = show or _listener.get() or _warn

    def listen(message: str) -> None:
        if message not in seen:
            seen.append(message)
            forward(message)

    with holding(_listener, listen):
        yield seen


def on_command_line() -> AbstractContextManager[Any]:
    """Make `option` give flags."""
    return holding(_is_command, True)


def option(name: str, value: Any = None) -> str:
    """An option as the caller would type it: `drop='age'`, or for the command `--drop age`."""
    if not _is_command.get():
        return f"{name}=" if value is None else f"{name}={value!r}"
    flag = "--" + _FLAGS.get(name, name.replace("_", "-"))
    if value == "":  # Shells disagree on how to pass nothing, so it has a flag of its own.
        return flag.replace("--", "--no-", 1)
    quote = list2cmdline if os.name == "nt" else shlex.join
    return flag if value is None or value is True else quote([flag, str(value)])


def listed(items: Iterable[Any], most: int = 5) -> str:
    """The first few items, for a message."""
    first = list(islice(items, most + 1))
    shown = [repr(str(item)) if isinstance(item, str) else str(item) for item in first[:most]]
    return ", ".join(shown) + (", ..." if len(first) > most else "")


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional package, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the package {module}. "
            f'In the featsift folder, run: pip install ".[{extra}]"'
        ) from error
