"""Turn a table so that samples are rows, and join a sample sheet to it by id."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from featsift.data.readers.annotation import describe
from featsift.data.readers.grid import Grid, Source
from featsift.data.readers.names import fold, listing, locate_one, matches, numbered
from featsift.errors import InputError

_R_RESERVED = re.compile(
    "if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA"
    "|NA_(integer|real|complex|character)_"
)
# Numeric columns that describe a gene and would otherwise pass for samples.
_GENE_FACT = re.compile(
    r"chr(om|omosome)?|start|end|stop|(gene.?)?length|entrez.*|gene.?id|id|index|", re.IGNORECASE
)
_READS_SUFFIX = re.compile(r"(\.?Aligned.*|[._]sorted)?\.(bam|sam|cram|cel)(\.gz)?$", re.IGNORECASE)


def r_name(name: str) -> str:
    """Return what R's `make.names` makes of `name`."""
    valid = name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}"
    return re.sub(r"[^\w.]", ".", valid) + ("." if _R_RESERVED.fullmatch(valid) else "")


def _file_stem(name: str) -> str:
    return _READS_SUFFIX.sub("", PureWindowsPath(name).name) if _READS_SUFFIX.search(name) else name


# Ways to spell an id, strictest first. Each is tried only if it links more samples.
_SPELLINGS: list[Callable[[str], str]] = [str, fold, r_name, _file_stem]


def _link(ids: Sequence[str], sheet_ids: Sequence[str]) -> tuple[list[str], list[str], int]:
    """Respell both lists to share the most ids; also count the distinct ids shared."""
    best: tuple[list[str], list[str], int] = [], [], -1
    for spell in _SPELLINGS:
        ours, theirs = ([name and spell(name) for name in names] for names in (ids, sheet_ids))
        shared = len(set(ours).intersection(theirs) - {""})
        if shared > best[2]:
            best = ours, theirs, shared
        if shared == min(len(ids), len(sheet_ids)):
            break
    return best


def _id_candidates(grid: Grid, sample_id: str | None) -> dict[int, list[str]]:
    """Return the columns that may hold ids, leaving out row numbers that R or pandas added."""
    if sample_id and (named := matches(sample_id, grid.header)):
        return {named[0]: list(grid.text(named[0]))}
    columns = {int(j): list(grid.text(j)) for j in grid.worded()[:200]} or {0: list(grid.text(0))}
    return {
        j: ids
        for j, ids in columns.items()
        if grid.header[j] or not (np.diff(grid.values(j)) == 1).all()
    }


def find_orientation(
    grid: Grid, sheet: Grid | None, sample_id: str | None, names: Collection[str]
) -> str:
    """Say where the features are, from where the sheet's ids or the given names turn up."""
    if sheet is None:
        first = set(map(fold, grid.text(_name_column(grid))))
        wanted = set(map(fold, names))
        return (
            "rows" if len(wanted & first) > len(wanted & set(map(fold, grid.header))) else "columns"
        )
    sheet_ids = _id_candidates(sheet, sample_id).values()

    def share(ids: Sequence[str]) -> float:
        shared = max(
            (_link(ids[: 5 * len(sheet) + 1000], other)[2] for other in sheet_ids), default=0
        )
        return shared / max(len(ids), len(sheet))

    across = share(grid.header[1:])
    down = max(map(share, _id_candidates(grid, sample_id).values()), default=0)
    if min(across, down) > 0.5:
        raise InputError(
            "The sample sheet's ids match both the header and a column of the data. "
            "Pass --features-in rows or --features-in columns."
        )
    if across == down == 0:
        raise InputError(
            f"No column of the sample sheet matches the data's header ({listing(grid.header, 4)}) "
            f"or its first column ({listing(grid.text(0), 4)}). Samples are joined by id, never "
            "by position: give both files the same ids."
        )
    return "rows" if across > down else "columns"


def _name_column(grid: Grid) -> int:
    """Return the column that names the rows: the first, unless it merely numbers them."""
    counter = not grid.header[0] and (np.diff(grid.values(0)) == 1).all()
    return int(counter and len(grid.header) > 1 and np.isnan(grid.values(1)).all())


def turn(source: Source) -> None:
    """Make the samples the rows of a table whose features were."""
    grid, names = source.grid, _name_column(source.grid)
    facts = [
        j
        for j, name in enumerate(grid.header)
        if j <= names
        or (source.features_in is None and _GENE_FACT.fullmatch(name))
        or (source.features_in is None and _is_text(grid, j))
    ]
    columns = sorted(set(range(len(grid.header))).difference(facts))
    if source.annotations is None:
        source.annotations = describe(pd.DataFrame({grid.header[j]: grid.text(j) for j in facts}))
    if others := [grid.header[j] for j in facts if j > names]:
        source.notes.append(f"These columns describe features, not samples: {listing(others)}.")
    source.sample_ids = [grid.header[j] for j in columns]
    source.grid = grid.take(columns=columns).transpose(list(grid.text(names)))
    source.features_in = "rows"


def _is_text(grid: Grid, column: int) -> bool:
    return len(grid.non_numbers(column)) > np.isfinite(grid.values(column)).sum()


def join(source: Source, sheet: Grid, sample_id: str | None) -> str | None:
    """Attach `sheet`, keeping the samples in both. Return the data's column that was used."""
    if sample_id:
        locate_one(sample_id, sheet.header, "--sample-id")
    ours: dict[str | None, list[str]] = {}
    if source.sample_ids is not None:
        ours[None] = source.sample_ids
    for grid in source.sheets if ours else [source.grid, *source.sheets]:
        ours |= {grid.header[j]: ids for j, ids in _id_candidates(grid, sample_id).items()}
    links = [
        (*_link(ids, sheet_ids), column, j)
        for column, ids in ours.items()
        for j, sheet_ids in _id_candidates(sheet, sample_id).items()
    ]
    most = max((link[2] for link in links), default=0)
    if not most:
        shown = listing(source.sample_ids or numbered(len(source.grid), ""), 4)
        raise InputError(
            f"No column of the sample sheet holds the data's sample ids ({shown}). Samples are "
            "joined by id, never by position: give both files the same ids."
        )
    links = [link for link in links if link[2] == most]
    keys, sheet_keys, _, column, j = links[0]
    ids, sheet_ids = ours[column], sheet.text(j)
    shared = set(keys).intersection(sheet_keys) - {""}
    for where, spelled, written in ("data", keys, ids), ("sample sheet", sheet_keys, sheet_ids):
        counts = Counter(spelled)
        clashes = [
            a for a, b in zip(written, spelled, strict=True) if counts[b] > 1 and b in shared
        ]
        if clashes:
            raise InputError(
                f"These ids in the {where} cannot be told apart: {listing(clashes)}. "
                "Give each sample its own id, or name the id column with --sample-id."
            )
    pairs = _pairs(keys, sheet_keys)
    if rivals := [sheet.header[link[4]] for link in links if _pairs(*link[:2]) != pairs]:
        raise InputError(
            f"The sample sheet's columns {listing([sheet.header[j], *rivals])} match the samples "
            "in different ways. Name the right one with --sample-id."
        )
    source.notes.append(f"Joined {len(pairs):,} samples to the sheet by {sheet.header[j]!r}.")
    if lacking := [name for row, name in enumerate(ids) if row not in pairs]:
        source.notes.append(f"Left out, not in the sample sheet: {listing(lacking, 20)}.")
    if absent := np.delete(sheet_ids, list(pairs.values())).tolist():
        source.notes.append(f"In the sample sheet but not in the data: {listing(absent, 20)}.")
    source.sample_ids = ids
    source.keep_samples(list(pairs))
    source.sample_ids = list(sheet_ids[list(pairs.values())])
    source.sheets.insert(0, sheet.take(list(pairs.values())))
    return column


def _pairs(keys: list[str], sheet_keys: list[str]) -> dict[int, int]:
    rows = {key: row for row, key in enumerate(sheet_keys) if key}
    return {row: rows[key] for row, key in enumerate(keys) if key in rows}
