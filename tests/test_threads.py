import signal
import time

import numpy as np
import pytest

from featsift import InputError, watch
from featsift.runtime.progress import should_stop
from featsift.runtime.threads import n_threads, spread, thread_map, use_threads


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
@pytest.mark.parametrize(("n_items", "step"), [(0, 3), (1, 0), (7, 100), (100, 7)])
def test_spread_visits_each_item_once_in_short_slices(n_jobs, n_items, step):
    parts = []
    with use_threads(n_jobs):
        spread(parts.append, n_items, step=step)
    items = [np.arange(n_items)[part] for part in parts]
    assert sorted(item for part in items for item in part) == list(range(n_items))
    assert all(1 <= len(part) <= max(step, 1) for part in items)


def test_outermost_loop_gets_the_threads():
    def inner(_):
        with use_threads(4):
            return n_threads()

    with use_threads(2):
        assert thread_map(inner, range(4)) == [1] * 4
        assert n_threads() == 2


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
