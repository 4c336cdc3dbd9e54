"""Runs independent tasks on threads, processes or a Dask cluster, and keeps the finished ones."""

import json
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import joblib
from joblib import Parallel, delayed, parallel_config

from featsift import __version__
from featsift.data.dataset import Dataset
from featsift.errors import InputError, notify, require, silenced
from featsift.runtime.files import write_together
from featsift.runtime.pace import announcing_long_work, expect
from featsift.runtime.progress import Watch, current_watch, muted, report, should_stop
from featsift.runtime.threads import n_threads, use_threads

Record = dict[str, Any]
Results = Generator[tuple[str, str | None], None, None]

# Processes take seconds to start, and repay that by not sharing one interpreter lock.
_SECONDS_WORTH_PROCESSES = 30
# Each process copies its training rows, so a larger table stays on threads.
_BYTES_TOO_LARGE_TO_COPY = 100e6
# Tasks together may take three times their table and this much. Those that do not fit wait their
# turn, and the running ones share the threads.
_SPARE_BYTES = 140e6
_CLUSTER_ATTEMPTS = 3
_TO_BE_FASTER = "Use a faster method, more cores or a cluster. With a checkpoint it can be resumed."
_FALSE_ALARMS = "adjusting the input task iterator", "`sklearn.utils.parallel.delayed`"


class Stopped(TimeoutError):
    """The time limit or Ctrl-C ended the work before it had a result."""


def fingerprint(data: Dataset, *settings: Any) -> str:
    """A name that changes with the data, the settings and featsift's version."""
    return joblib.hash((__version__, data.digest, settings))


@dataclass(frozen=True)
class Unit:
    """`work(data, *arguments)` returns a record that JSON can hold. `key` is its fingerprint."""

    key: str
    work: Callable[..., Record]
    data: Dataset
    arguments: tuple[Any, ...]


def run_tasks(
    tasks: Sequence[Unit],
    *,
    stage: str,
    seconds_each: float,
    fills_cores: bool,
    checkpoint: str | PathLike[str] | None,
    scheduler: str | None,
    restore: Callable[[Record], Record] = dict,
) -> list[Record]:
    """Each task's record, the same wherever it ran. Raises `Stopped` if told to stop.

    A finished task is kept in the `checkpoint` folder, and not run again, unless its record
    has a `failure`, whose cause may have passed. `fills_cores` says whether one task can keep
    the threads busy, so that processes would only cost memory.
    """
    folder = None if checkpoint is None else Path(checkpoint)
    done: dict[str, Record] = {}
    if folder:
        for task in tasks:
            # A fold whose file is absent or damaged is simply run.
            with suppress(OSError, ValueError, LookupError, TypeError):
                done[task.key] = restore(json.loads((folder / f"{task.key}.json").read_bytes()))
    if done:
        notify(f"Going on from an earlier run: {len(done)} of {len(tasks)} fits were finished.")
    waiting = [task for task in tasks if task.key not in done]
    results = (
        _on_cluster(waiting, scheduler) if scheduler else _here(waiting, seconds_each, fills_cores)
    )
    with _without_false_alarms(), closing(results), announcing_long_work(_TO_BE_FASTER):
        report(stage, len(done), len(tasks))
        if not scheduler:
            expect(stage, seconds_each * len(waiting) / n_threads())
        for key, text in results:
            if text is not None:
                done[key] = restore(json.loads(text))
                if folder and "failure" not in done[key]:
                    write_together(folder, {f"{key}.json": text})
                report(stage, len(done), len(tasks))
            if should_stop():
                break
    if any(task.key not in done for task in tasks):
        raise Stopped(f"Stopped after {len(done)} of {len(tasks)} fits.")
    return [done[task.key] for task in tasks]


@contextmanager
def _without_false_alarms() -> Iterator[None]:
    """Drop joblib's warning of a stop that we meant, and scikit-learn's of our threads.

    Those threads race over the warning filters, which is why a filter would not do.
    """
    with warnings.catch_warnings():
        show = warnings.showwarning

        def show_others(message: Warning | str, *details: Any, **options: Any) -> None:
            if not any(alarm in str(message) for alarm in _FALSE_ALARMS):
                show(message, *details, **options)

        warnings.showwarning = show_others
        yield


def _run(
    key: str,
    work: Callable[..., Record],
    data: Dataset,
    arguments: tuple[Any, ...],
    threads: int,
    outer: Watch,
) -> tuple[str, str | None]:
    """The record as JSON, or None if it was cut short and so must not be trusted."""
    if outer.stopping:
        return key, None
    with muted(outer), silenced(), use_threads(threads):
        record = work(data, *arguments)
        return key, None if should_stop() else json.dumps(record, default=lambda v: v.tolist())


def _through_joblib(tasks: Sequence[Unit], threads: int, **options: Any) -> Results:
    outer = current_watch()
    calls = (delayed(_run)(t.key, t.work, t.data, t.arguments, threads, outer) for t in tasks)
    yield from Parallel(return_as="generator_unordered", batch_size=1, **options)(calls)


def _bytes_needed(data: Dataset) -> float:
    """Roughly: two copies of the table, three of up to 10 million cells, and a model's rows."""
    cells = min(data.n_rows * data.n_features, 10_000_000)
    return 2 * data.n_bytes + 3 * 4 * cells + 1_000 * data.n_rows + 15e6


def _here(tasks: Sequence[Unit], seconds_each: float, fills_cores: bool) -> Results:
    tables = {id(task.data): task.data for task in tasks}.values()
    stored = max((data.n_bytes for data in tables), default=0)
    n_fitting = int((3 * stored + _SPARE_BYTES) / max(map(_bytes_needed, tables), default=1))
    is_long = seconds_each * len(tasks) > _SECONDS_WORTH_PROCESSES
    if is_long and not fills_cores and stored <= _BYTES_TOO_LARGE_TO_COPY:
        return _through_joblib(tasks, 1, n_jobs=n_threads())
    abreast = max(min(n_threads(), n_fitting, len(tasks)), 1)
    return _through_joblib(tasks, n_threads() // abreast, n_jobs=abreast, prefer="threads")


def _on_cluster(tasks: Sequence[Unit], address: str) -> Results:
    distributed = require("distributed", extra="cluster", purpose="Running on a Dask cluster")
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    waiting = {task.key: task for task in tasks}
    with client:
        for attempts_left in reversed(range(_CLUSTER_ATTEMPTS)):
            shared = list({id(task.data): task.data for task in waiting.values()}.values())
            try:
                with parallel_config(backend="dask", scatter=shared or None):
                    for key, text in _through_joblib(list(waiting.values()), 1, n_jobs=-1):
                        del waiting[key]
                        yield key, text
                return
            # Dask reruns a dead worker's tasks itself, unless it held the only copy of the data.
            except (
                CancelledError,
                distributed.client.FutureCancelledError,
                distributed.KilledWorker,
            ):
                if not attempts_left:
                    raise
