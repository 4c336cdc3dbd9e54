"""Identify the samples, and join a sample sheet to them."""

from collections.abc import Iterable, Mapping
from typing import Any

from featsift.data.matching import Link, link_names
from featsift.errors import InputError, listed, option
from featsift.io.formats.grid import Grid
from featsift.io.formats.source import Source
from featsift.io.layout.dates import holds_dates
from featsift.io.names import is_id_name, locate_one, matches, numbered

_MAX_ID_CANDIDATES = 100


def id_candidates(grid: Grid, sample_id: str | None, is_sheet: bool) -> dict[int, list[str]]:
    """Return the columns that may hold sample ids, with their text."""
    if sample_id and (named := matches(sample_id, grid.header)):
        return {named[0]: list(grid.text(named[0]))}
    named = [j for j, name in enumerate(grid.header[:_MAX_ID_CANDIDATES]) if is_id_name(name)]
    others = range(len(grid.header)) if is_sheet else [0, *grid.spelled()]
    columns = {j: list(grid.text(j)) for j in [*named, *others[:_MAX_ID_CANDIDATES]]}
    return {
        j: ids
        for j, ids in columns.items()
        if (j in named or len(set(ids)) > len(ids) / 2) and not grid.is_row_number(j)
    }


def unjoinable(ours: Iterable[list[str]], theirs: Mapping[int, list[str]]) -> InputError:
    data, sheet = (
        " or ".join(listed(ids, 3) for ids in [*one][:3]) for one in (ours, theirs.values())
    )
    return InputError(
        f"The data's ids ({data or 'it has none'}) do not match the sample sheet's "
        f"({sheet or 'it has none'}). Samples are joined by id, never by position or row number: "
        "give both files the same ids, under a heading."
    )


def identify_samples(
    source: Source, sheet: Source | None, sample_id: str | None, ids: list[int]
) -> list[int]:
    """Join the sheet and settle the samples' ids. Return the data's id columns."""
    header = source.grid.header
    source.notes += sheet.notes if sheet else []
    if sheet is not None and sheet.target is None:
        sample_id = _join_by_id(source, sheet.grid, sample_id)
    elif sample_id:
        grid, column = source.find(sample_id, "sample_id")
        source.sample_ids = list(grid.text(column))
    if sheet is not None and sheet.target is not None:
        _join_by_order(source, sheet)
    if not source.sample_ids:
        grid = source.grid

        def fitness(j: int) -> tuple[bool, int, bool, bool]:
            """The best id is no date, repeats least, is a name, and is not the family's."""
            n_ids, is_name = len(set(grid.text(j))), len(grid.words(j)[0]) > 0
            return not holds_dates(grid, j), n_ids, is_name, header[j] != "FID"

        best = max((j for j in ids if not grid.is_row_number(j)), key=fitness, default=None)
        source.sample_ids = numbered(len(grid), "") if best is None else list(grid.text(best))
    return sorted({*ids, *(matches(sample_id, header) if sample_id else [])})


def _join_by_id(source: Source, sheet: Grid, sample_id: str | None) -> str | None:
    """Attach `sheet`, keeping the samples in both. Return the data's column that was used."""
    if sample_id:
        locate_one(sample_id, sheet.header, "sample_id")
    ours: dict[str | None, list[str]] = {None: source.sample_ids} if source.sample_ids else {}
    counters: set[Any] = set()
    for grid in source.sheets if ours else [source.grid]:
        for j, ids in id_candidates(grid, sample_id, is_sheet=grid is not source.grid).items():
            ours[grid.header[j]] = ids
            counters |= {grid.header[j]} if grid.may_count_rows(j) else set()
    theirs = id_candidates(sheet, sample_id, is_sheet=True)
    counters |= set(filter(sheet.may_count_rows, theirs))
    # Two runs of numbers match in full although they count different things, so they come last.
    named = [{k: ids for k, ids in one.items() if k not in counters} for one in (ours, theirs)]
    links = link_names(named[0], named[1])
    if counters and not any(link.share > 0.5 for link in links.values()):
        links = link_names(ours, theirs)
    if not (most := max((link.n_shared for link in links.values()), default=0)):
        raise unjoinable(ours.values(), theirs)
    (column, j), *tied = [key for key, link in links.items() if link.n_shared == most]
    link, ids, sheet_ids = links[column, j], ours[column], theirs[j]
    pairs = link.pairs()
    _refuse_collisions(link, {"data": ids, "sample sheet": sheet_ids})
    if rivals := [sheet.header[key[1]] for key in tied if links[key].pairs() != pairs]:
        raise InputError(
            f"The sample sheet's columns {listed([sheet.header[j], *rivals])} match the samples "
            f"in different ways. Name the right one with {option('sample_id')}."
        )
    respelled = [(ids[a], sheet_ids[b]) for a, b in pairs.items() if ids[a] != sheet_ids[b]]
    example = ", taking {!r} for {!r}".format(*respelled[0]) if respelled else ""
    source.notes.append(
        f"Joined {len(pairs):,} samples to the sheet by {sheet.header[j]!r}{example}."
    )
    source.layout.sample_affix = None if all(link.keys) else link.affix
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


def _refuse_collisions(link: Link, sides: Mapping[str, list[str]]) -> None:
    for (where, ids), places in zip(sides.items(), link.collisions(), strict=True):
        if places:
            raise InputError(
                f"These ids in the {where} cannot be told apart: {listed(ids[i] for i in places)}. "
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
