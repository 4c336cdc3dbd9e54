import signal
import threading
import time
import warnings
from types import SimpleNamespace

import numpy as np
import pytest

from featsift import InputError, watch
from featsift.runtime import pace
from featsift.runtime.progress import report, should_stop
from featsift.runtime.threads import n_threads, thread_map, thread_slices, use_threads


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
@pytest.mark.parametrize(("n_items", "step"), [(0, 3), (1, 0), (7, 100), (100, 7)])
def test_spread_visits_each_item_once_in_short_slices(n_jobs, n_items, step):
    parts = []
    with use_threads(n_jobs):
        thread_slices(parts.append, n_items, step=step)
    items = [np.arange(n_items)[part] for part in parts]
    assert sorted(item for part in items for item in part) == list(range(n_items))
    assert all(1 <= len(part) <= max(step, 1) for part in items)


def test_outermost_loop_gets_the_threads_and_lends_those_that_fall_idle():
    both_began, both_inner = threading.Barrier(2, timeout=20), threading.Barrier(2, timeout=20)

    def outer(is_long):
        both_began.wait()
        with use_threads(4):
            free = n_threads()
        both_began.wait()
        while is_long and n_threads() < 2:
            time.sleep(0.001)
        # This needs a second thread, and there is none until the short task ends.
        thread_map(lambda _: both_inner.wait(), range(2 * is_long))
        return free

    with use_threads(2):
        for order in [True, False], [False, True]:
            assert thread_map(outer, order) == [1, 1]
            assert n_threads() == 2


def test_long_stage_is_announced_once_and_a_short_one_is_not(monkeypatch):
    clock = iter(range(0, 1000, 10))
    monkeypatch.setattr(pace, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    with warnings.catch_warnings(record=True, action="always") as notices:
        for stage, total in ("Short", 20), ("Long", 1081), ("Open", 9):
            with pace.announcing_long_work("Try less."):
                for done in range(5):
                    report(stage, done, total, may_end_early=stage == "Open")
    assert [str(notice.message) for notice in notices] == [
        "Long will take about 3 hours more at this pace. Try less.",
        "Open has come to 4 of at most 9, and may take long. Try less.",
    ]


def test_errors_reach_the_caller():
    with use_threads(2), pytest.raises(ZeroDivisionError):
        thread_map(lambda item: 1 / item, [3, 2, 1, 0])
    with pytest.raises(InputError, match="n_jobs is 0"), use_threads(0):
        pass


def test_ctrl_c_asks_first_and_then_insists():
    asked = []

    def ignore_the_request():
        signal.raise_signal(signal.SIGINT)
        asked.append(should_stop())
        for _ in range(1000):
            time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt), watch(progress=False):
        ignore_the_request()
    assert asked == [True]
    assert not should_stop()
