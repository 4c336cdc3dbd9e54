"""Tell a file's format from its content, and hand it to that format's reader."""

import bz2
import csv
import gzip
import io
import lzma
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any
from zipfile import ZipFile

from featsift.data.limits import MAX_LINE, MAX_SIDE
from featsift.errors import InputError, listed, option
from featsift.io.formats import expression, libraries
from featsift.io.formats.arff import read_arff
from featsift.io.formats.delimited import read_delimited
from featsift.io.formats.matlab import read_mat
from featsift.io.formats.source import Lines, Options, Source
from featsift.io.formats.workbook import read_workbook


def _open_zip(file: IO[bytes]) -> IO[bytes]:
    archive = ZipFile(file)
    names = [name for name in archive.namelist() if not re.search(r"^__MACOSX|/$|\.DS_Store", name)]
    if {"[Content_Types].xml", "mimetype"}.intersection(names):  # A workbook is a zip file too.
        file.seek(0)
        return file
    if len(names) != 1:
        raise InputError(f"It is a zip file of {listed(names)}. Unpack it, and pass one table.")
    return archive.open(names[0])


# Each format's name, a pattern for its first bytes, and what opens or reads it.
_PACKED = [
    ("gzip", rb"\x1f\x8b", gzip.open),
    ("bzip2", rb"BZh\d1AY", bz2.open),
    ("xz", rb"\xfd7zXZ", lzma.open),
    ("zip", rb"PK\x03\x04", _open_zip),
]
_BINARY = [
    ("a workbook", rb"PK\x03\x04|\xd0\xcf\x11\xe0", read_workbook),
    ("Parquet", rb"PAR1", libraries.read_parquet),
    ("Feather", rb"ARROW1|FEA1", libraries.read_feather),
    ("a MATLAB file", rb"MATLAB \d\.\d MAT", read_mat),
    ("h5ad", rb"\x89HDF", libraries.read_h5ad),
]
_TO_CSV = "Save its table as CSV or Parquet, with the names of the samples and features"
_NOT_READ = [
    ("an archive", rb"7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd|.{257}ustar[ \0]", "Unpack it"),
    ("a Matrix Market file", rb"%%MatrixMarket", f"{_TO_CSV}, or as h5ad with Scanpy"),
    ("an R data file", rb"(RD[XA]\d\n)?X\n\0\0", _TO_CSV),
    ("an SPSS, Stata or SAS file", rb"\$FL[23]|<stata_dta>|\0{12}\xc2\xea|HEADER RECORD", _TO_CSV),
    ("a NumPy, pickle or SQLite file", rb"\x93NUMPY|\x80[\2-\5]|SQLite format", _TO_CSV),
    ("JSON, XML, HTML or PDF", rb'[\[\s]*{\s*"|\s*<(\?xml|!DOCTYPE|html)|%PDF', _TO_CSV),
    ("a VCF file", rb"##fileformat=VCF", "Recode it with plink --recode A"),
    ("the summary of featureCounts", rb"Status\t.*\nAssigned\t", "Pass the file without .summary"),
]
_N = r"[-+.\deE]+"
# These are matched against the start of the text, less empty lines.
_TEXT = [
    ("a GEO series matrix", r'"?!(Series|Sample)_', expression.read_geo),
    ("GEO's SOFT", r"\^(DATABASE|SERIES|PLATFORM|Annotation)\b", expression.read_soft),
    ("GCT", r'"?#1\.[23]"?\s*\n', expression.read_gct),
    ("CLS", r"# ?numeric\s*\n|\d+[ \t]+\d+[ \t]+1\n#", expression.read_cls),
    ("ARFF", r"(?i)(%.*\n)*@relation\s", read_arff),
    ("svmlight", rf"(#.*\n)*({_N}\n)*{_N}\s+(qid:\d+\s+)?\d+:{_N}\s", libraries.read_svmlight),
    ("a table", "", read_delimited),
]


def read_source(path: Path, options: Options) -> Source:
    """Read one file. Whatever is wrong with it comes back as a one-line `InputError`."""
    # The default is too short for featureCounts' lists of exons. The limit is the whole process's.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE // 4))
    try:
        source = _read(path, options)
        if not len(source.grid) or not source.grid.header:
            raise InputError("There is no table in it.")
    except UnicodeError as error:
        if options.layout.encoding not in (None, options.encoding):
            return read_source(path, replace(options, encoding=str(options.layout.encoding)))
        raise InputError(
            f"{path.name} is not {options.encoding.removesuffix('-sig')} text. Name its encoding "
            f"with {option('encoding')}: Excel on Windows writes cp1252 or utf-16."
        ) from error
    except (InputError, OSError) as error:
        cause = f"{error.strerror}." if isinstance(error, OSError) else error
        raise InputError(f"Cannot read {path.name}. {cause}") from error
    return source


def _identify(start: Any, formats: list[Any]) -> tuple[str, Any]:
    return next(((name, use) for name, key, use in formats if re.match(key, start, re.S)), ("", 0))


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    """Each library has errors of its own, so name the format and pass on its words."""
    try:
        yield
    except (InputError, MemoryError, UnicodeError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        cause = "it is cut off" if isinstance(error, EOFError) else cause
        raise InputError(f"It starts as {kind}, but cannot be read as that: {cause}.") from error


def _read(path: Path, options: Options) -> Source:
    with path.open("rb") as file:
        packing, unpack = _identify(file.peek(16), _PACKED)
        with _reading(packing or "a file"), unpack(file) if unpack else file as stream:
            start = stream.read(512)
            stream.seek(0)
            kind, read = _identify(start, _BINARY + _PACKED + _NOT_READ)
            if isinstance(read, str):
                raise InputError(f"It is {kind}, which featsift does not read. {read}.")
            if not read:
                _refuse_too_many_lines(stream, file.tell)
                return _read_text(stream, options)
            if stream is file:
                with _reading(kind):
                    return read(path, options)
            with TemporaryDirectory() as folder:  # Libraries seek, which packed data does slowly.
                with Path(folder, "data").open("wb") as copy:
                    shutil.copyfileobj(stream, copy)
                return _read(Path(copy.name), options)


def _refuse_too_many_lines(stream: IO[bytes], bytes_used: Callable[[], int]) -> None:
    """Count ahead while lines are so short, or pack so well, that a small file has many."""
    n_lines = 0
    while block := stream.read(2**20):
        n_lines += block.count(b"\n") or block.count(b"\r")
        if n_lines > MAX_SIDE + 1:
            raise InputError(f"It has too many rows; the limit is {MAX_SIDE:,}. Pass a part of it.")
        if not n_lines or bytes_used() > 50 * n_lines:
            break
    stream.seek(0)


def _read_text(stream: IO[bytes], options: Options) -> Source:
    try:
        text = io.TextIOWrapper(stream, options.encoding)
    except LookupError:
        raise InputError(f"There is no encoding named {options.encoding!r}.") from None
    notes: list[str] = []
    lines, opening, n_rows = _lines(text, notes), [], 0
    with text:
        for line in lines:
            opening.append(line)
            n_rows += line[1].lstrip()[:1] not in "#%"
            if n_rows > 10 or (n_rows > 1 and len(line[1]) > 100) or len(opening) > 10_000:
                break
        start = "".join(f"{line.strip()[:200]}\n" for _, line in opening if line.strip())
        kind, _, read = next(known for known in _TEXT if re.match(known[1], start))
        with _reading(kind):
            source = read(chain(opening, lines), options)
    source.layout.encoding = options.encoding
    if not options.all_labels:  # Sheets are often typed, and then end without a line break.
        source.notes += notes
    return source


def _lines(text: IO[str], notes: list[str]) -> Lines:
    for number, line in enumerate(iter(partial(text.readline, MAX_LINE), ""), 1):
        if len(line) == MAX_LINE:
            raise InputError(f"Line {number} is too long; the limit is {MAX_LINE:,} characters.")
        if "\0" in line:  # pandas would take it for the end of a number
            raise InputError(f"Line {number} is not text. It may need {option('encoding')}.")
        if line[-1] != "\n" and line.strip():
            notes.append(
                f"The file ends in {line[-20:]!r} with no line break. Check that it is not cut off."
            )
        yield number, line.rstrip("\n")
