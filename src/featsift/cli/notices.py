"""Warnings, as the command shows them."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from featsift.errors import Notice


@contextmanager
def collecting_notices() -> Iterator[list[str]]:
    """Print each distinct warning once, as one line, and list them for the saved result."""
    seen: list[str] = []

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if (text := " ".join(str(message).split())) not in seen:
            seen.append(text)
            print(f"Note: {text}", file=sys.stderr, flush=True)

    with warnings.catch_warnings(action="always", category=Notice):
        warnings.showwarning = show
        yield seen
