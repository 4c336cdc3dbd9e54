"""Which values of a column say that the event happened, as people write them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from featsift.errors import InputError, listed, option
from featsift.runtime.text import fold

_EVENT = re.compile(
    r"dead|death|deceased|died|expired|event|fail(ed|ure)|relapsed?|recurr(ed|ence)"
    r"|progress(ed|ion)|metastasis"
)
_CENSORED = re.compile(
    rf"alive|living|censor(ed)?|surviv(ed|or)|lost.*|.*free|no[nt]?\W?({_EVENT.pattern})"
)
_ANSWERS = {"1": True, "true": True, "yes": True, "y": True}
_ANSWERS |= {"0": False, "false": False, "no": False, "n": False}
_R_CODES = {"1": False, "2": True}
# As cBioPortal writes it: 1:DECEASED.
_NUMBERED = re.compile(r"([01])\s*:.+")
# Under such a name 1 means censored in some studies, and the event in others.
_MAY_BE_REVERSED = re.compile(r"cens|cnsr|alive|living|surviv(ed|or)|free$")


def spell(value: Any) -> str:
    """A value as text, in which 1, 1.0 and "1" agree, as do "Dead" and "dead"."""
    return fold(str(value)).removesuffix(".0")


def meaning_of_word(word: str) -> bool | None:
    """Whether a spelled value says by itself that there was an event, or that there was none."""
    if numbered := _NUMBERED.fullmatch(word):
        return numbered[1] == "1"
    return False if _CENSORED.fullmatch(word) else True if _EVENT.fullmatch(word) else None


def usual_meanings(words: set[str]) -> dict[str, bool] | None:
    """Whether each of a column's spelled values is the event, if there is a custom."""
    for custom in (_ANSWERS, _R_CODES):
        if words <= set(custom):
            return {word: custom[word] for word in words}
    found: dict[str, Any] = {word: meaning_of_word(word) for word in words}
    # Of a relapse and a death, only the user knows which is studied.
    return None if None in found.values() or sum(found.values()) > 1 else found


def read_events(
    column: pd.Series, named: Sequence[Any] = (), expected: Mapping[str, bool] | None = None
) -> dict[str, bool]:
    """Whether each spelled value is the event: as `named`, as `expected`, or else by custom."""
    values = column.dropna().unique()
    words, wanted = set(map(spell, values)), set(map(spell, named))
    if absent := sorted(wanted - words):
        raise InputError(
            f"{column.name!r} has no value {listed(absent)} ({option('event')}). "
            f"It holds {listed(sorted(words), 10)}."
        )
    if wanted:
        return {word: word in wanted for word in words}
    if expected and words <= set(expected):
        return dict(expected)
    found = usual_meanings(words)
    is_coded = any(meaning_of_word(word) is None for word in words)
    if found is None or (is_coded and _MAY_BE_REVERSED.search(fold(str(column.name)))):
        advice = (
            f"Name the value that does with {option('event')}; the rest count as censored."
            if len(words) <= 10
            else "Is it the time? The event comes first, or is the target."
        )
        raise InputError(
            f"It is not clear which of {listed(sorted(words), 4)} in {column.name!r} means that "
            f"the event happened. {advice}"
        )
    return found
