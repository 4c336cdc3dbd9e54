"""Writing files so that a crash or a full disk never leaves half of one."""

import os
import shutil
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

_ASIDE = ".writing-"
_LONGEST_SAVE_SECONDS = 600


def write_together(folder: Path, contents: Mapping[str, str | bytes]) -> None:
    """Write the files aside, and then move them into place in the order given: all, or none."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        remove_leftovers(folder, _LONGEST_SAVE_SECONDS)
        with TemporaryDirectory(dir=folder, prefix=_ASIDE) as aside:
            for number, (name, content) in enumerate(contents.items()):
                (folder / name).parent.mkdir(exist_ok=True)
                with Path(aside, f"{number}.new").open("wb") as file:
                    file.write(content.encode() if isinstance(content, str) else content)
                    file.flush()
                    os.fsync(file.fileno())
                if len(contents) > 1 and (folder / name).is_file():
                    shutil.copy2(folder / name, Path(aside, f"{number}.old"))
            _move_in(Path(aside), folder, contents)
    except OSError as error:
        advice = "Make room, allow writing or close any program that has its files open"
        message = f"Cannot write to {folder}: {error.strerror}. {advice}, or name another place."
        raise type(error)(message) from error


def _move_in(aside: Path, folder: Path, names: Collection[str]) -> None:
    """Windows will not replace a file that Excel has open, so be ready to put the others back."""
    moved = []
    try:
        for number, name in enumerate(names):
            (aside / f"{number}.new").replace(folder / name)
            moved.append(folder / name)
    except BaseException:
        for number, path in enumerate(moved):
            old = aside / f"{number}.old"
            old.replace(path) if old.exists() else path.unlink()
        raise


def remove_leftovers(folder: Path, older_than_seconds: float | None = None) -> None:
    """Remove what a save that was killed left behind."""
    for aside in folder.glob(f"{_ASIDE}*"):
        with suppress(OSError):  # Its owner may have just finished.
            if not older_than_seconds or time.time() - aside.stat().st_mtime > older_than_seconds:
                shutil.rmtree(aside)
