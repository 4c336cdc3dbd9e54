"""Find and tell apart the names of columns and samples."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby, islice
from typing import NamedTuple

from featsift.data.matching import nearest
from featsift.errors import InputError, listed, option
from featsift.io import conventions
from featsift.runtime.text import fold


def is_id_name(name: str) -> bool:
    return conventions.ID.fullmatch(name) is not None


def matches(name: str, names: Sequence[str]) -> list[int]:
    """Return the positions of `name`, as typed or else in any case and spacing."""
    first = (folded := fold(name)).partition(" ")[0]
    return [i for i, other in enumerate(names) if other == name] or [
        i for i, other in enumerate(names) if first in other.casefold() and fold(other) == folded
    ]


def locate(name: str, names: Sequence[str], argument: str) -> list[int]:
    """Like `matches`, but refuse an unknown name and suggest the nearest."""
    if found := matches(name, names):
        return found
    close = nearest(name, names)
    hint = f"Did you mean {listed(close)}?" if close else f"The names are {listed(names, 12)}."
    raise InputError(f"Nothing is named {name!r} ({option(argument)}). {hint}")


def locate_one(name: str, names: Sequence[str], argument: str) -> int:
    first, *others = locate(name, names, argument)
    if others:
        raise InputError(
            f"{len(others) + 1} columns are named {name!r} ({option(argument)}). Rename one."
        )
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


class Duplicate(NamedTuple):
    """All that sets a column apart from the others of its name."""

    n_copies: int
    before: str
    after: str

    def is_placed_like(self, other: "Duplicate") -> bool:
        # One side is enough, since the other may be an id or an outcome that one file lacks.
        sides = (self.before, other.before), (self.after, other.after)
        return self.n_copies == other.n_copies and any(a and a == b for a, b in sides)


def find_duplicates(names: Sequence[str]) -> dict[str, Duplicate]:
    """The columns that share a name, under the names that `make_unique` gives them."""
    counts = Counter(names)
    if len(counts) == len(names):
        return {}
    runs = [(name, len(list(run))) for name, run in groupby(names)]
    around, unique = ["", *(name for name, _ in runs), ""], iter(make_unique(names))
    return {
        own: Duplicate(counts[name], around[place], around[place + 2])
        for place, (name, length) in enumerate(runs)
        for own in islice(unique, length)
        if name and counts[name] > 1
    }


def numbered(count: int, prefix: str = "x") -> list[str]:
    return [f"{prefix}{i + 1}" for i in range(count)]
