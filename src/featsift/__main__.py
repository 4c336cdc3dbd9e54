"""The process behind `featsift` and `python -m featsift`."""

import atexit
import gc
import warnings

from featsift.cli import main


def _one_line(message: Warning | str, *_: object) -> str:
    text = " ".join(str(message).split())
    # scikit-learn says this when threads race over the warning filters, so no filter can drop it.
    return "" if "`sklearn.utils.parallel.delayed`" in text else f"Note: {text}\n"


def run() -> None:
    # Searching the libraries' objects for cycles, as they load and at exit, takes nearly a second.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = _one_line  # type: ignore[assignment]
    main(prog_name="featsift")


if __name__ == "__main__":
    run()
