"""Tell a file's format from its content, and hand it to that format's reader."""

import gzip
import io
import re
from itertools import chain
from pathlib import Path
from typing import IO, cast

import pandas as pd

from featsift.errors import InputError, option
from featsift.io.formats import expression, libraries
from featsift.io.formats.delimited import read_delimited
from featsift.io.formats.grid import Grid
from featsift.io.formats.parquet import read_parquet
from featsift.io.formats.source import Lines, Options, Source
from featsift.io.formats.workbook import read_xlsx

_BINARY = {
    b"PK\x03\x04": read_xlsx,
    b"PAR1": read_parquet,
    b"MATLAB 5.0 MAT": libraries.read_mat,
    b"MATLAB 7.3 MAT": libraries.read_mat,
    b"\x89HDF": libraries.read_h5ad,
}
# Each pattern is matched against the start of the text, less empty lines.
_TEXT = {
    r'"?!(Series|Sample)_': expression.read_geo,
    r'"?#1\.[23]"?\s*\n': expression.read_gct,
    r"#numeric\s*\n|\d+[ \t]+\d+[ \t]+1\n#": expression.read_cls,
    r"(?i)(%.*\n)*@relation\s": libraries.read_arff,
    r"(#.*\n)*([-+.\deE]+\n)*[-+.\deE]+\s+(qid:\d+\s+)?\d+:[-+.\deE]+\s": libraries.read_svmlight,
}
_FEATURE_COUNTS = ["Geneid", "Chr", "Start", "End", "Strand", "Length"]


def read_source(path: Path, options: Options) -> Source:
    """Read one file. Whatever is wrong with it comes back as a one-line `InputError`."""
    try:
        with path.open("rb") as file:
            zipped = file.peek(2).startswith(b"\x1f\x8b")
            stream = gzip.GzipFile(fileobj=file) if zipped else file
            source = _read(cast(IO[bytes], stream), options)
        if not len(source.grid) or not source.grid.header:
            raise InputError("There is no table in it.")
        return source
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not {options.encoding.removesuffix('-sig')} text. Name its encoding "
            f"with {option('encoding')}: Excel on Windows writes cp1252 or utf-16."
        ) from error
    except MemoryError:
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        cause = " ".join(str(error).split())
        if isinstance(error, OSError) and error.strerror and error.filename:
            cause = f"{error.strerror}."
        elif not isinstance(error, InputError):
            cause = f"It may be damaged or cut off ({type(error).__name__}: {cause[:200]})."
        raise InputError(f"Cannot read {path.name}. {cause}") from error


def read_frame(frame: pd.DataFrame) -> Source:
    """A table in memory, with samples as rows. An index that is not numbers holds their ids."""
    is_counter = not frame.index.name and pd.api.types.is_integer_dtype(frame.index)
    frame = frame if is_counter else frame.reset_index()
    categorical = {str(name) for name, kind in frame.dtypes.items() if kind.name == "category"}
    return Source(Grid.of_frame(frame), features_in="columns", categorical=categorical)


def _read(stream: IO[bytes], options: Options) -> Source:
    magic = stream.read(16)
    stream.seek(0)
    for signature, read_binary in _BINARY.items():
        if magic.startswith(signature):
            return read_binary(stream, options)
    if magic.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("It is an old or encrypted Excel workbook. Save it as plain .xlsx.")
    try:
        text = io.TextIOWrapper(stream, options.encoding)
    except LookupError:
        raise InputError(f"There is no encoding named {options.encoding!r}.") from None
    notes: list[str] = []
    with text:
        source = _read_text(_lines(text, notes), options)
    if not options.all_labels:  # Sheets are often typed, and then end without a line break.
        source.notes += notes
    return source


def _read_text(lines: Lines, options: Options) -> Source:
    opening = []
    for line in lines:
        opening.append(line)
        content = line[1].strip()
        # Stop at a line that is no comment and is longer than a GCT's or a CLS's counts.
        if len(opening) > 1 and len(content) > 9 and content[0] not in "#%":
            break
    start = "".join(f"{line.strip()[:200]}\n" for _, line in opening if line.strip())
    if re.match(r"Status\t.*\nAssigned\t", start):
        raise InputError("It is the summary of featureCounts. Pass the file without .summary.")
    read_text = next((read for key, read in _TEXT.items() if re.match(key, start)), read_delimited)
    source = read_text(chain(opening, lines), options)
    if source.grid.header[:6] == _FEATURE_COUNTS:
        source.features_in = "rows"
    return source


def _lines(text: IO[str], notes: list[str]) -> Lines:
    for number, line in enumerate(text, 1):
        if "\0" in line:  # pandas would take it for the end of a number
            raise InputError(f"Line {number} is not text. It may need {option('encoding')}.")
        if line[-1] != "\n" and line.strip():
            notes.append(
                f"The file ends in {line[-20:]!r} with no line break. Check that it is not cut off."
            )
        yield number, line.rstrip("\n")
