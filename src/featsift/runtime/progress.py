"""Progress and stopping, for any method at any depth, without an argument on every function."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from featsift.errors import InputError
from featsift.runtime.pace import note_progress

OnProgress = Callable[[str, int, int], None]

# How long work has to notice Ctrl-C and wrap up, before it is interrupted wherever it is.
_GRACE_SECONDS = 0.6


@dataclass(frozen=True)
class Watch:
    on_progress: OnProgress | None
    deadline: float
    interrupted: threading.Event

    @property
    def stopping(self) -> bool:
        return self.interrupted.is_set() or time.time() >= self.deadline

    def __reduce__(self) -> tuple[Any, ...]:
        # Only the time limit can follow a task into another process.
        return _until, (self.deadline,)


def _until(deadline: float) -> Watch:
    return Watch(None, deadline, threading.Event())


_UNWATCHED = _until(float("inf"))
_current = ContextVar("watch", default=_UNWATCHED)


def report(stage: str, done: int, total: int, *, may_end_early: bool = False) -> None:
    """Say how far a stage has come, if anyone is watching or if it is going to take long."""
    note_progress(stage, done, total, may_end_early)
    if on_progress := _current.get().on_progress:
        on_progress(stage, done, total)


def should_stop() -> bool:
    """Whether time is up or Ctrl-C was pressed, so that work should return what it has."""
    return _current.get().stopping


def current_watch() -> Watch:
    return _current.get()


@contextmanager
def _install(state: Watch) -> Iterator[Watch]:
    token = _current.set(state)
    try:
        yield state
    finally:
        _current.reset(token)


@contextmanager
def muted(outer: Watch | None = None) -> Iterator[None]:
    """Hide the progress of inner work, whose caller reports for it. It still stops with `outer`."""
    with _install(replace(outer or _current.get(), on_progress=None)):
        yield


@contextmanager
def watch(progress: bool | OnProgress = True, time_limit: float | None = None) -> Iterator[Watch]:
    """Show the progress of the fits in a `with` block, and let them be stopped early.

    A search that is stopped, by Ctrl-C or by the time limit, keeps its best front so far and sets
    `partial_` on its selector. Work that has no partial result raises `KeyboardInterrupt` on
    Ctrl-C, and runs to its end under a time limit.

    Parameters
    ----------
    progress : bool or callable, default=True
        True draws bars, on a terminal only. A callable gets `(stage, done, total)`.
    time_limit : float, optional
        Seconds for the whole block.
    """
    if time_limit is not None and not time_limit > 0:
        raise InputError(f"time_limit is {time_limit}. Pass a positive number of seconds.")
    with ExitStack() as stack:
        on_progress = stack.enter_context(_bars()) if progress is True else progress or None
        deadline = time.time() + (time_limit or float("inf"))
        interrupted = threading.Event()
        if threading.current_thread() is threading.main_thread():
            stack.enter_context(_gentle_interrupt(interrupted))
        yield stack.enter_context(_install(Watch(on_progress, deadline, interrupted)))


@contextmanager
def _gentle_interrupt(interrupted: threading.Event) -> Iterator[None]:
    insist = threading.Timer(_GRACE_SECONDS, signal.raise_signal, [signal.SIGINT])

    def on_interrupt(*_: object) -> None:
        if interrupted.is_set():
            insist.cancel()
            raise KeyboardInterrupt
        interrupted.set()
        insist.start()

    previous = signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield
    finally:
        insist.cancel()
        signal.signal(signal.SIGINT, previous)


@contextmanager
def _bars() -> Iterator[OnProgress]:
    from rich.console import Console
    from rich.progress import Progress, TaskID

    console = Console(stderr=True)
    tasks: dict[str, TaskID] = {}
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:

        def draw(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        yield draw
