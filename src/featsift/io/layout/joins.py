"""Identify the samples, and join a sample sheet to them."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import PureWindowsPath
from typing import NamedTuple

import numpy as np

from featsift.errors import InputError, listed, option
from featsift.io.formats.grid import Grid
from featsift.io.formats.source import Source
from featsift.io.names import is_id_name, locate_one, matches, numbered
from featsift.runtime.text import fold

_R_RESERVED = re.compile(
    "if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA"
    "|NA_(integer|real|complex|character)_"
)
_FILE_ENDING = re.compile(r"(?i)([._]?Aligned\..*|[._]sorted)?\.(bam|sam|cram|cel)(\.gz)?$")
_MAX_ID_CANDIDATES = 100


def r_name(name: str) -> str:
    """Return what R's `make.names` makes of `name`."""
    valid = name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}"
    return re.sub(r"[^\w.]", ".", valid) + ("." if _R_RESERVED.fullmatch(valid) else "")


def file_stem(name: str) -> str:
    """Return the sample in a path such as `bam/S1.sorted.bam` or `S1/Aligned.out.bam`."""
    stem, is_file = _FILE_ENDING.subn("", name)
    return PureWindowsPath(stem).name if is_file else name


# Ways to spell an id, strictest first. A looser one is used only if it links more samples.
SPELLINGS: list[Callable[[str], str]] = [str, fold, r_name, file_stem]


def is_row_number(grid: Grid, column: int) -> bool:
    """Whether R or pandas added this column. Joining on it would be joining by position."""
    if grid.header[column]:
        return False
    values = grid.values(column)
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def id_candidates(grid: Grid, sample_id: str | None) -> dict[int, list[str]]:
    """Return the columns that may hold sample ids, with their text."""
    if sample_id and (named := matches(sample_id, grid.header)):
        return {named[0]: list(grid.text(named[0]))}
    named = [j for j, name in enumerate(grid.header[:_MAX_ID_CANDIDATES]) if is_id_name(name)]
    columns = {j: list(grid.text(j)) for j in [*named, *grid.spelled()[:_MAX_ID_CANDIDATES]]}
    return {
        j: ids
        for j, ids in columns.items()
        if (j in named or len(set(ids)) > len(ids) / 2) and not is_row_number(grid, j)
    }


class _Link(NamedTuple):
    """One column of each file, both respelled so that they share the most ids."""

    n_shared: int
    keys: list[str]
    sheet_keys: list[str]

    @classmethod
    def between(cls, ids: list[str], sheet_ids: list[str]) -> "_Link":
        best = cls(0, ids, sheet_ids)
        for spell in SPELLINGS:
            keys, sheet_keys = ([name and spell(name) for name in one] for one in (ids, sheet_ids))
            n_shared = len(set(keys).intersection(sheet_keys) - {""})
            if n_shared > best.n_shared:
                best = cls(n_shared, keys, sheet_keys)
            if n_shared == min(len(ids), len(sheet_ids)):
                break
        return best

    def pairs(self) -> dict[int, int]:
        """Map rows of the data to rows of the sheet."""
        rows = {key: row for row, key in enumerate(self.sheet_keys) if key}
        return {row: rows[key] for row, key in enumerate(self.keys) if key in rows}


def identify_samples(
    source: Source, sheet: Source | None, sample_id: str | None, ids: list[int]
) -> list[int]:
    """Join the sheet and settle the samples' ids. Return the data's id columns."""
    header = source.grid.header
    if sheet is not None and sheet.target is None:
        sample_id = _join_by_id(source, sheet.grid, sample_id)
    elif sample_id:
        grid, column = source.find(sample_id, "sample_id")
        source.sample_ids = list(grid.text(column))
    if sheet is not None and sheet.target is not None:
        _join_by_order(source, sheet)
    if not source.sample_ids:
        # The best id is the one that repeats least, and a name rather than a number.
        candidates = [(source.grid.text(j), len(source.grid.words(j)[0]) > 0) for j in ids]
        best = max(candidates, key=lambda one: (len(set(one[0])), one[1]), default=None)
        source.sample_ids = list(best[0]) if best else numbered(len(source.grid), "")
    return sorted({*ids, *(matches(sample_id, header) if sample_id else [])})


def _join_by_id(source: Source, sheet: Grid, sample_id: str | None) -> str | None:
    """Attach `sheet`, keeping the samples in both. Return the data's column that was used."""
    if sample_id:
        locate_one(sample_id, sheet.header, "sample_id")
    ours: dict[str | None, list[str]] = {None: source.sample_ids} if source.sample_ids else {}
    for grid in source.sheets if ours else [source.grid]:
        ours |= {grid.header[j]: ids for j, ids in id_candidates(grid, sample_id).items()}
    theirs = id_candidates(sheet, sample_id)
    links = {(name, j): _Link.between(ours[name], theirs[j]) for name in ours for j in theirs}
    most = max((link.n_shared for link in links.values()), default=0)
    if not most:
        raise InputError(
            "No column of the sample sheet holds the data's sample ids "
            f"({listed(next(iter(ours.values()), ['it has none']))}). Samples are joined by id, "
            "never by position: give both files the same ids."
        )
    (column, j), *tied = [key for key, link in links.items() if link.n_shared == most]
    link, ids, sheet_ids = links[column, j], ours[column], theirs[j]
    pairs = link.pairs()
    _refuse_clashes("data", ids, link.keys, link.sheet_keys)
    _refuse_clashes("sample sheet", sheet_ids, link.sheet_keys, link.keys)
    if rivals := [sheet.header[key[1]] for key in tied if links[key].pairs() != pairs]:
        raise InputError(
            f"The sample sheet's columns {listed([sheet.header[j], *rivals])} match the samples "
            f"in different ways. Name the right one with {option('sample_id')}."
        )
    source.notes.append(f"Joined {len(pairs):,} samples to the sheet by {sheet.header[j]!r}.")
    for names, rows, fate in [
        (ids, set(pairs), "of the data are not in the sheet and were left out"),
        (sheet_ids, set(pairs.values()), "of the sheet are not in the data"),
    ]:
        if lone := [name for row, name in enumerate(names) if row not in rows]:
            source.notes.append(f"{len(lone):,} sample(s) {fate}: {listed(lone, 20)}.")
    source.keep_samples(list(pairs))
    source.sample_ids = [sheet_ids[row] for row in pairs.values()]
    source.sheets.insert(0, sheet.take(list(pairs.values())))
    return column


def _refuse_clashes(where: str, ids: list[str], keys: list[str], other_keys: list[str]) -> None:
    repeated = {key for key, count in Counter(keys).items() if key and count > 1} & set(other_keys)
    if repeated:
        clashes = [name for name, key in zip(ids, keys, strict=True) if key in repeated]
        raise InputError(
            f"These ids in the {where} cannot be told apart: {listed(clashes)}. "
            f"Give each sample its own id, or name the id column with {option('sample_id')}."
        )


def _join_by_order(source: Source, outcome: Source) -> None:
    """Attach the outcome of a CLS file, which has no ids."""
    if len(outcome.grid) != len(source.grid):
        raise InputError(
            f"The CLS file has {len(outcome.grid):,} labels but the data has {len(source.grid):,} "
            "samples. They are paired by order, so both must list the same samples."
        )
    source.sheets.insert(0, outcome.grid)
    source.target = outcome.target
    source.categorical |= outcome.categorical
    source.notes += outcome.notes
