"""What one cell of text means: a number, a missing value or a word."""

import math
import re
from collections.abc import Iterable
from unicodedata import normalize

from featsift.io.spreadsheet import unguard

MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>"}
    | {"na", "NAN", "Null", "n.a.", "N.A.", "n.d.", ".", "--", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"}
    | {"#SPILL!", "#CALC!", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#GETTING_DATA"}
)
# These are real levels in a column of text ("None", "-"), so they count only among numbers.
_MISSING_NUMBER = re.compile(
    r"n[./]?[ad]\.?|-?nan|null|none|missing|unknown|\.+|[-\u2013\u2014]+", re.IGNORECASE
)
_UNSEEN = str.maketrans("\xa0", " ", "\xad\u200b\u200e\u200f\u2060\ufeff")
_NUMBER = {
    decimal: re.compile(
        rf"[+-]?(?:(?:(?:\d+|[1-9]\d?\d?(?:[{grouping}' \xa0\u202f]\d{{3}})+)(?:[{decimal}]\d*)?"
        rf"|[{decimal}]\d+)(?:e[+-]?\d+)?|inf(?:inity)?)",
        re.IGNORECASE | re.ASCII,
    )
    for decimal, grouping in (".,", ",.")
}
_TO_PYTHON = {
    decimal: str.maketrans(decimal, ".", grouping + "' \xa0\u202f")
    for decimal, grouping in (".,", ",.")
}


def clean(cell: str) -> str:
    """Text that looks the same is made the same, however its accents and spaces are coded."""
    cell = (cell if cell.isascii() else normalize("NFC", cell).translate(_UNSEEN)).strip()
    return unguard(cell) if "'" in cell else cell


def is_missing_number(word: str) -> bool:
    return word in MISSING or _MISSING_NUMBER.fullmatch(word) is not None


def to_number(cell: str, decimal: str | None = ".") -> float:
    """Return the cell's value, or NaN. With no known decimal mark, `1,234` is not a number."""
    if cell[:1].isalpha() and cell[0] not in "iI":  # Most ids stop here; "inf" goes on.
        return math.nan
    cell = cell.replace("\u2212", "-")
    if decimal is None:
        return math.nan if "," in cell else to_number(cell)
    if _NUMBER[decimal].fullmatch(cell):
        return float(cell.translate(_TO_PYTHON[decimal]))
    return math.nan


def to_text(number: float) -> str:
    return "" if math.isnan(number) else repr(float(number)).removesuffix(".0")


def find_decimal(cells: Iterable[str]) -> str | None:
    """Return the mark that most cells prove to be the decimal one, if any does."""
    lead = 0
    for cell in cells:
        if "." in cell or "," in cell:
            lead += bool(_NUMBER["."].fullmatch(cell)) - bool(_NUMBER[","].fullmatch(cell))
    return None if lead == 0 else "." if lead > 0 else ","
