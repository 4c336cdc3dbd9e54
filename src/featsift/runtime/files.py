"""Writing files so that a crash or a full disk never leaves half of one."""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory


def write_together(folder: Path, contents: Mapping[str, str | bytes]) -> None:
    """Write all the files aside, and only then move them into place, in the order given."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".writing-") as aside:
            for name, content in contents.items():
                for place in (aside, folder):
                    Path(place, name).parent.mkdir(exist_ok=True)
                with Path(aside, name).open("wb") as file:
                    file.write(content.encode() if isinstance(content, str) else content)
                    file.flush()
                    os.fsync(file.fileno())
            for name in contents:
                Path(aside, name).replace(folder / name)
    except OSError as error:
        advice = "Make room or allow writing, or name another place."
        raise type(error)(f"Cannot write to {folder}: {error.strerror}. {advice}") from error
