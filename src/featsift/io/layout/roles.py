"""Give each column its role: outcome, group, id, feature, or left out."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from featsift.errors import InputError, listed, option
from featsift.io.formats.cells import to_number
from featsift.io.formats.source import Source
from featsift.io.layout.columns import Typing
from featsift.io.names import locate, make_unique, matches
from featsift.runtime.text import fold

# HTSeq and STAR list the reads that they could not assign as if they were genes.
_TALLY = re.compile(
    r"__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)


def name_outcome(
    source: Source, target: str | None, optional: bool, expected: Collection[str]
) -> str | None:
    """Return the name of the outcome: the user's, or else the format's own."""
    if not optional:
        if target or source.target:
            return target or source.target
        raise InputError(
            f"Name the outcome with {option('target')}, one of {listed(source.names(), 12)}. "
            f"If it is in another file, pass that as {option('samples')}."
        )
    if target and matches(target, source.names()):
        return target
    # An ARFF's last attribute is an outcome by custom only, so it does not stand in for another.
    by_custom = source.target in source.grid.header
    return None if by_custom and (target or source.target in expected) else source.target


def read_outcome(source: Source, target: str, typing: Typing, optional: bool) -> pd.Series:
    """Read the outcome and, unless it is optional, leave out the samples that have none."""
    grid, column = source.find(target, "target")
    if grid.header[column] in grid.text(column) and (
        np.isfinite([to_number(name) for name in grid.header]).mean() > 0.5
    ):
        raise InputError(
            f"The first row looks like data, and {target!r} like a value. Add a header, or pass "
            f"{option('no_header', True)} {option('target', f'x{column + 1}')}."
        )
    y = typing.read(grid, column)
    if y.dtype.kind != "f" and y.name not in source.categorical:
        _refuse_similar_classes(y)
    if not optional and y.hasnans:
        if y.isna().all():
            raise InputError(f"The outcome {y.name!r} is missing for every sample.")
        source.notes.append(
            f"{y.isna().sum():,} sample(s) have no {y.name!r} and were left out: "
            f"{listed(y.index[y.isna()])}."
        )
        source.keep_samples(np.flatnonzero(y.notna()))
        y = y.dropna()
    is_whole = y.dtype.kind == "f" and (y.abs() < 2**53).all() and (y % 1 == 0).all()
    return y.astype(int) if is_whole else y


def _refuse_similar_classes(y: pd.Series) -> None:
    classes = y.dropna().drop_duplicates()
    similar = classes[classes.map(fold).duplicated(keep=False).to_numpy()]
    if len(similar):
        raise InputError(
            f"The classes {listed(similar)} differ only in case or spacing. Spell them alike, or "
            f"pass {option('categorical', y.name)} if they really differ."
        )


@dataclass
class Choice:
    """The columns that become features."""

    columns: list[int]  # of the data
    names: list[str]  # theirs, made unique
    from_sheets: list[str]
    keep: list[str]
    id_columns: list[str]


def choose_features(
    source: Source,
    ids: Collection[int],
    taken: Collection[str],
    keep: Sequence[str],
    drop: Sequence[str],
    expected: Collection[str],
) -> Choice:
    """Choose from the data and its sheets, less the columns `taken` as outcome or group."""
    grid = source.grid
    names = make_unique(grid.header)
    kept, from_sheets = _find_all(source, names, keep, "keep")
    dropped, _ = _find_all(source, names, drop, "drop")
    # A copy of the sheet's outcome in the data would leak it, however it is capitalised.
    used = {j for name in taken for j in matches(name, grid.header)}
    clashes = [names[j] for j in kept & (used | dropped)] + [n for n in from_sheets if n in taken]
    if clashes:
        raise InputError(
            f"{option('keep')} names {listed(clashes)}, but so does {option('target')}, "
            f"{option('group')} or {option('drop')}."
        )
    wanted = kept | {j for j, name in enumerate(names) if name in expected}
    id_columns = set(ids) - wanted - used
    tallies = {j for j, name in enumerate(names) if _TALLY.fullmatch(name)} - wanted
    # Text without a name is a row of units or a column of remarks.
    remarks = {j for j in grid.spelled() if not grid.header[j] and np.isnan(grid.values(j)).all()}
    remarks -= wanted | id_columns
    left_out = used | dropped | id_columns | tallies | remarks
    if expected:  # A stray word in a column that the model never uses is no reason to stop.
        left_out |= {j for j in grid.spelled() if j not in wanted and len(grid.words(j)[0])}
    reasons = {"asked": dropped, "tallies of unassigned reads": tallies, "unnamed text": remarks}
    for reason, some in reasons.items():
        if some:
            source.notes.append(f"Left out as {reason}: {listed(names[j] for j in sorted(some))}.")
    columns = [j for j in range(len(names)) if j not in left_out]
    if copies := [names[j] for j in columns if grid.header[j] not in ("", names[j])]:
        source.notes.append(f"{len(copies):,} repeated name(s) were numbered: {listed(copies)}.")
    keep = [names[j] for j in sorted(kept)] + from_sheets
    absent = set(expected).difference(names, taken, from_sheets)
    from_sheets += dict.fromkeys(name for name in source.names() if name in absent)
    if not columns and not from_sheets:
        raise InputError(f"No features are left besides ids, the outcome and {option('drop')}.")
    id_names = [names[j] for j in sorted(id_columns)]
    return Choice(columns, [names[j] for j in columns], from_sheets, keep, id_names)


def _find_all(
    source: Source, names: list[str], wanted: Sequence[str], argument: str
) -> tuple[set[int], list[str]]:
    """Find the data's columns, by name or gene symbol, and the sheets' columns, by name."""
    columns: set[int] = set()
    from_sheets: dict[str, None] = {}
    for name in wanted:
        known = [*source.names(), *names]
        if not matches(name, known) and "symbol" in source.annotations:
            probes = matches(name, source.annotations["symbol"].fillna("").tolist())
            columns.update(probes)
            if probes:
                continue
        name = known[locate(name, known, argument)[0]]
        found = [j for j, unique in enumerate(names) if name in (unique, source.grid.header[j])]
        columns.update(found)
        if not found:
            from_sheets[name] = None
    return columns, list(from_sheets)
