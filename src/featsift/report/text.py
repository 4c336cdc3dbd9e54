"""Numbers and users' text, as people read them."""

import re
from collections.abc import Iterable

# Control characters, and the marks that turn the direction of the text after them.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_LONGEST_LABEL = 26


def printable(text: str) -> str:
    """The text, with what would steer a terminal or break a file spelt out, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def short(text: object, most: int = _LONGEST_LABEL) -> str:
    """One line for a figure. Long names often differ only at their ends, so the middle goes."""
    line = printable(" ".join(str(text).split()))
    head = (most - 1) // 3
    return line if len(line) <= most else f"{line[:head]}…{line[head + 1 - most :]}"


def figure(value: float | None, form: str = ".3f") -> str:
    """A number for a table, or a dash where there is none."""
    if value is None or value != value:
        return "\N{EN DASH}"
    text = format(value, form)
    return text.removeprefix("-") if not text.strip("-0.%") else text


def significant(value: float | None) -> str:
    """Three significant digits, or for a large number all its whole ones."""
    return (
        "0"
        if value == 0
        else figure(value, ",.0f" if value and 99.95 <= abs(value) < 1e12 else "#.3g")
    )


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def joined(items: Iterable[str]) -> str:
    """As in a sentence: a, b and c."""
    *first, last = list(items) or [""]
    return f"{', '.join(first)} and {last}" if first else last
