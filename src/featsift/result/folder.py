"""The folder that a command writes to. An earlier result in it is never lost by accident."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from featsift.errors import InputError, notify, option
from featsift.runtime.files import remove_leftovers, write_together

_UNFINISHED = ".unfinished"
_MARKER = "run.json"
_LOCK = ".lock"


def unused_path(path: Path) -> Path:
    """The path, or the first of path-2, path-3, ... that does not exist."""
    return next(one for one in _numbered(path, path.suffix) if not one.exists())


def reserve(path: Path) -> Path:
    """Like `unused_path`, and make an empty file there, so that no other run takes the name."""
    for one in _numbered(path, path.suffix):
        with suppress(FileExistsError):
            one.touch(exist_ok=False)
            break
    return one


def _numbered(path: Path, suffix: str = "") -> Iterator[Path]:
    yield path
    for number in count(2):
        yield path.with_name(f"{path.name.removesuffix(suffix)}-{number}{suffix}")


@dataclass(frozen=True)
class OutputFolder:
    """A folder, and the fingerprint of the run that is to fill it, if that can be partial."""

    path: Path
    run: str

    @classmethod
    @contextmanager
    def claim(
        cls, path: Path | None, default: Path, files: Sequence[str], overwrite: bool, run: str = ""
    ) -> Iterator["OutputFolder"]:
        """Lock the folder, and check that it can be written and that nothing would be lost.

        With no `path`, take the first of default, default-2, ... where that holds.
        """
        for place in [path] if path else _numbered(default):
            folder = cls(place, run)
            if taken := not overwrite and folder._others_files(files):
                continue
            with _locking(place) as is_ours:
                # Another run may have finished since the first look.
                if is_ours and not (taken := not overwrite and folder._others_files(files)):
                    remove_leftovers(place)
                    yield folder
                    return
        if not taken:
            raise InputError(f"Another run is writing to {path}. Wait, or name another folder.")
        raise InputError(
            f"{path} already holds {', '.join(taken)}. "
            f"Name another folder, or pass {option('overwrite', True)}."
        )

    @property
    def checkpoint(self) -> Path:
        """Where finished folds wait for the run to end."""
        return self.path / _UNFINISHED

    def _others_files(self, files: Sequence[str]) -> list[str]:
        """Those of the files that are here, unless they are this run's own partial result."""
        marker = self.checkpoint / _MARKER
        is_own = marker.exists() and marker.read_bytes() == json.dumps(self.run).encode()
        return [name for name in files if not is_own and (self.path / name).exists()]

    def save(self, contents: Mapping[str, str | bytes], *, is_partial: bool) -> Path:
        """Return where the files went: beside the folder, if its own cannot be replaced."""
        try:
            write_together(self.path, contents)
        except PermissionError as error:
            write_together(spare := unused_path(self.path.resolve()), contents)
            notify(f"{error} The result went to {spare} instead.")
            return spare
        if is_partial:
            write_together(self.checkpoint, {_MARKER: json.dumps(self.run)})
        elif self.checkpoint.exists():
            shutil.rmtree(self.checkpoint)
        return self.path


@contextmanager
def _locking(folder: Path) -> Iterator[bool]:
    """Whether this run got the folder's lock. The system frees it if the run is killed."""
    write_together(folder, {})
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()
        with suppress(OSError):
            (folder / _LOCK).unlink()
