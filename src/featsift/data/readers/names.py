"""Find and tell apart the names of columns and samples."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from featsift.data.features import listed
from featsift.errors import InputError

_ID_NAME = re.compile(
    r"(?i:|unnamed: \d+|index|row.?names?|(.*[ _.-])?(id|smiles)|id[ _.-].*"
    r"|(sample|patient|subject|record|row)[ _.]?(id|name|no\.?|number)?)|.*[a-z]I[Dd]"
)


def is_id_name(name: str) -> bool:
    return _ID_NAME.fullmatch(name) is not None


def fold(name: str) -> str:
    """Ignore letter case and stray spaces."""
    return " ".join(name.split()).casefold()


def matches(name: str, names: Sequence[str]) -> list[int]:
    """Return the positions of `name`, as typed or else in any case and spacing."""
    folded = fold(name)
    return [i for i, other in enumerate(names) if other == name] or [
        i for i, other in enumerate(names) if fold(other) == folded
    ]


def locate(name: str, names: Sequence[str], option: str) -> list[int]:
    """Like `matches`, but refuse an unknown name and suggest the nearest."""
    if found := matches(name, names):
        return found
    by_fold = {fold(other): other for other in names}
    close = [by_fold[key] for key in get_close_matches(fold(name), by_fold)]
    hint = f"Did you mean {listed(close)}?" if close else f"The names are {listed(names, 12)}."
    raise InputError(f"Nothing is named {name!r} ({option}). {hint}")


def locate_one(name: str, names: Sequence[str], option: str) -> int:
    first, *others = locate(name, names, option)
    if others:
        raise InputError(f"{len(others) + 1} columns are named {name!r} ({option}). Rename one.")
    return first


def make_unique(names: Sequence[str]) -> list[str]:
    """Call a second `a` `a (2)`, and a nameless third column `column 3`."""
    unique = [name or f"column {i + 1}" for i, name in enumerate(names)]
    taken = set(unique)
    if len(taken) < len(unique):
        copies: dict[str, int] = {}
        for i, name in enumerate(unique):
            while name in copies and unique[i] in taken:
                copies[name] += 1
                unique[i] = f"{name} ({copies[name]})"
            taken.add(unique[i])
            copies.setdefault(name, 1)
    return unique


def numbered(count: int, prefix: str = "x") -> list[str]:
    return [f"{prefix}{i + 1}" for i in range(count)]
