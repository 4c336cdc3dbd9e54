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
_SECONDS_WITH_NO_END_IN_SIGHT = 30


@dataclass
class _Pace:
    advice: str
    starts: dict[str, tuple[float, int]] = field(default_factory=dict)
    is_announced: bool = False

    def announce(self, message: str) -> None:
        if not self.is_announced:
            self.is_announced = True
            notify(f"{message} {self.advice}")


_current: ContextVar[_Pace | None] = ContextVar("pace", default=None)


@contextmanager
def announcing_long_work(advice: str) -> Iterator[None]:
    """Judge the block's stages by their progress. `advice` says how to be faster."""
    token = _current.set(_Pace(advice))
    try:
        yield
    finally:
        _current.reset(token)


def note_progress(stage: str, done: int, total: int, may_end_early: bool) -> None:
    if (pace := _current.get()) is None:
        return
    now = time.perf_counter()
    since, done_then = pace.starts.setdefault(stage, (now, done))
    if may_end_early:
        if now - since > _SECONDS_WITH_NO_END_IN_SIGHT:
            pace.announce(f"{stage} has come to {done:,} of at most {total:,}, and may take long.")
    elif done < done_then or done == total:  # The stage may come round again.
        pace.starts.pop(stage, None)
    elif done > done_then and now - since > _SECONDS_TO_JUDGE_BY:
        expect(stage, (now - since) / (done - done_then) * (total - done))


def expect(stage: str, seconds: float) -> None:
    """Announce a stage that has this long to go, if that is long."""
    if (pace := _current.get()) and seconds > _SECONDS_WORTH_A_NOTICE:
        span = f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.0f} hours"
        pace.announce(f"{stage} will take about {span} more at this pace.")
