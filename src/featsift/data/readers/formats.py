"""Tell a file's format from its content, and hand it to that format's reader."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from featsift.data.readers.body import Lines
from featsift.data.readers.delimited import read_delimited
from featsift.data.readers.grid import Options, Source
from featsift.errors import InputError


def read_source(path: Path, options: Options) -> Source:
    with _opened(path) as stream:
        return read_delimited(_lines(stream, options.encoding), options)


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as stream:
            yield gzip.open(stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream
    except UnicodeError as error:
        raise InputError(f"{path.name} does not decode. Pass --encoding.") from error
    except (InputError, OSError) as error:
        raise InputError(f"Cannot read {path.name}. {error}") from error


def _lines(stream: IO[bytes], encoding: str) -> Lines:
    for number, line in enumerate(io.TextIOWrapper(stream, encoding), 1):
        yield number, line.rstrip("\n").removeprefix("\ufeff")
