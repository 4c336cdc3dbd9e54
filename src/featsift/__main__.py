"""The process behind `featsift` and `python -m featsift`."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from types import FrameType

TYPE_CHECKING = False  # `typing` takes longer to load than all the rest, with Ctrl-C unhandled.
if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _Pipe(io.FileIO):
    """Output that nobody reads any more, as after `| head`, is no reason to lose a run."""

    def write(self, data: "ReadableBuffer") -> int:
        try:
            return super().write(data)
        except OSError:
            return memoryview(data).nbytes


def _one_line(message: Warning | str, *_: object) -> str:
    text = " ".join(str(message).split())
    # scikit-learn says this when threads race over the warning filters, so no filter can drop it.
    return "" if "`sklearn.utils.parallel.delayed`" in text else f"Note: {text}\n"


def _on_interrupt(number: int, frame: FrameType | None) -> None:
    # A library that is loading turns the exception into another, or swallows it.
    while frame is not None:
        if "importlib._bootstrap" in frame.f_code.co_filename:
            print("Stopped.", file=sys.stderr, flush=True)
            os._exit(128 + number)
        frame = frame.f_back
    raise KeyboardInterrupt


def run() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _on_interrupt)
    # Searching the libraries' objects for cycles, as they load and at exit, takes nearly a second.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = _one_line  # type: ignore[assignment]
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) and not stream.isatty():
            pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
            text = io.TextIOWrapper(pipe, stream.encoding, "backslashreplace", line_buffering=True)
            setattr(sys, name, text)
    from featsift.cli import main

    main(prog_name="featsift")


if __name__ == "__main__":
    run()
