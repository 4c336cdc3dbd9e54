"""The folder that a command writes to. An earlier result in it is never lost by accident."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from featsift.errors import InputError, option
from featsift.runtime.files import write_together

_UNFINISHED = ".unfinished"
_MARKER = "run.json"


def unused_path(path: Path) -> Path:
    """The path, or the first of path-2, path-3, ... that does not exist."""
    return next(one for one in _numbered(path, path.suffix) if not one.exists())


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
    def claim(
        cls, path: Path | None, default: Path, files: Sequence[str], overwrite: bool, run: str = ""
    ) -> "OutputFolder":
        """Check before any work that the folder can be written, and that nothing would be lost.

        With no `path`, take the first of default, default-2, ... where that holds.
        """
        for place in [path] if path else _numbered(default):
            folder = cls(place, run)
            taken = [name for name in files if (place / name).exists()]
            if not taken or overwrite or folder._holds_own_partial_result():
                write_together(place, {})
                return folder
        raise InputError(
            f"{path} already holds {', '.join(taken)}. "
            f"Name another folder, or pass {option('overwrite', True)}."
        )

    @property
    def checkpoint(self) -> Path:
        """Where finished folds wait for the run to end."""
        return self.path / _UNFINISHED

    def _holds_own_partial_result(self) -> bool:
        marker = self.checkpoint / _MARKER
        return marker.exists() and marker.read_bytes() == json.dumps(self.run).encode()

    def save(self, contents: Mapping[str, str | bytes], *, is_partial: bool) -> None:
        write_together(self.path, contents)
        if is_partial:
            write_together(self.checkpoint, {_MARKER: json.dumps(self.run)})
        elif self.checkpoint.exists():
            shutil.rmtree(self.checkpoint)
