"""The process behind `featsift` and `python -m featsift`."""

import atexit
import gc

from featsift.cli import main


def run() -> None:
    # Searching the libraries' objects for cycles, as they load and at exit, takes nearly a second.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    main(prog_name="featsift")


if __name__ == "__main__":
    run()
