"""One thread pool. The outermost loop gets the cores; inner loops and BLAS then get one."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from featsift.errors import InputError
from featsift.runtime.progress import muted, report

Item = TypeVar("Item")
Result = TypeVar("Result")

_allowed: ContextVar[int | None] = ContextVar("threads", default=None)
_cores = cache(cpu_count)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_cores(), thread_name_prefix="featsift")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


class _SerialBlas:
    """Holds BLAS to one thread while any fit runs, since its sums depend on its thread count."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._controller: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._controller = self._controller or ThreadpoolController()
                self._limit = self._controller.limit(limits=1, user_api="blas")
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limit.restore_original_limits()


_serial_blas = _SerialBlas()


def n_threads() -> int:
    """How many threads the calling code may use."""
    # joblib and Dask tell their workers their share of the cores through this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    return _allowed.get() or min(_cores(), (share.isdigit() and int(share)) or _cores())


@contextmanager
def use_threads(n_jobs: int | None) -> Iterator[None]:
    """Set the threads for a block: None is all that are free, -1 all cores, -2 all but one."""
    if n_jobs is None:
        wanted = n_threads()
    elif n_jobs == 0 or not hasattr(n_jobs, "__index__"):
        raise InputError(f"n_jobs is {n_jobs!r}. Pass a number of threads, or -1 for all cores.")
    else:
        wanted = n_jobs if n_jobs > 0 else max(_cores() + 1 + n_jobs, 1)
    token = _allowed.set(min(wanted, _allowed.get() or wanted))
    try:
        with _serial_blas:
            yield
    finally:
        _allowed.reset(token)


def thread_map(
    task: Callable[[Item], Result], items: Iterable[Item], *, stage: str | None = None
) -> list[Result]:
    """Apply `task` to each item on the allowed threads, and return the results in order.

    With `stage`, progress is reported under that name.
    """
    waiting = deque(enumerate(items))
    total = len(waiting)
    results: dict[int, Result] = {}
    n_helpers = min(n_threads(), total) - 1
    outside = copy_context()

    def work() -> None:
        if n_helpers > 0:
            _allowed.set(1)
        with muted():
            while claimed := _claim(waiting):
                try:
                    results[claimed[0]] = task(claimed[1])
                except BaseException:
                    waiting.clear()
                    raise
                if stage:
                    outside.copy().run(report, stage, len(results), total)

    helpers = [_pool().submit(outside.copy().run, work) for _ in range(n_helpers)]
    try:
        outside.copy().run(work)
        # A helper that has not started by now has nothing left to do.
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    finally:
        waiting.clear()
    for helper in started:
        helper.result()
    return [results[index] for index in range(total)]


def _claim(waiting: deque[Item]) -> Item | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def spread(
    task: Callable[[slice], object], n_items: int, *, step: int, stage: str | None = None
) -> None:
    """Call `task` on slices of `range(n_items)`, each at most `step` long, across the threads.

    The slices depend on the thread count, so an item's result must not depend on its slice. Keep
    a step to a fraction of a second: Ctrl-C has to wait for it.
    """
    rounds = -(-n_items // (max(step, 1) * n_threads()))
    n_parts = min(rounds * n_threads(), n_items)
    parts = [slice(i * n_items // n_parts, (i + 1) * n_items // n_parts) for i in range(n_parts)]
    thread_map(task, parts, stage=stage)
