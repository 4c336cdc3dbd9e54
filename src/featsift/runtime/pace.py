"""Says so, once, when work is going to take long."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from featsift.errors import notify

_SECONDS_WORTH_A_NOTICE = 300
# A shorter stretch says more about start-up than about pace.
_SECONDS_TO_JUDGE_BY = 5


@dataclass
class _Pace:
    advice: str
    starts: dict[str, tuple[float, int]] = field(default_factory=dict)
    is_announced: bool = False


_current: ContextVar[_Pace | None] = ContextVar("pace", default=None)


@contextmanager
def announcing_long_work(advice: str) -> Iterator[None]:
    """Judge the block's stages by their progress. `advice` says how to be faster."""
    token = _current.set(_Pace(advice))
    try:
        yield
    finally:
        _current.reset(token)


def note_progress(stage: str, done: int, total: int) -> None:
    if (pace := _current.get()) is None:
        return
    now = time.perf_counter()
    since, done_then = pace.starts.setdefault(stage, (now, done))
    if done < done_then or done == total:  # The stage may come round again.
        pace.starts.pop(stage, None)
    elif done > done_then and now - since > _SECONDS_TO_JUDGE_BY:
        expect(stage, (now - since) / (done - done_then) * (total - done))


def expect(stage: str, seconds: float) -> None:
    """Announce a stage that has this long to go, if that is long."""
    pace = _current.get()
    if pace and not pace.is_announced and seconds > _SECONDS_WORTH_A_NOTICE:
        pace.is_announced = True
        span = f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.0f} hours"
        notify(f"{stage} will take about {span} more at this pace. {pace.advice}")
