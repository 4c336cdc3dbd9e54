"""Choose the columns that become features."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from featsift.errors import InputError, listed, option
from featsift.io.conventions import NOT_MEASURED
from featsift.io.formats.source import Source
from featsift.io.layout.dates import find_dates
from featsift.io.names import locate, make_unique, matches

_is_not_measured = re.compile("|".join(NOT_MEASURED.values())).fullmatch


@dataclass
class FeatureColumns:
    """The columns that become features."""

    columns: list[int]  # of the data
    names: list[str]  # theirs, made unique
    from_sheets: list[str]
    keep: list[str]
    id_columns: list[str]
    dates: set[int]


def choose_features(
    source: Source,
    ids: Collection[int],
    taken: Collection[str],
    keep: Sequence[str],
    drop: Sequence[str],
    expected: Collection[str],
) -> FeatureColumns:
    """Choose from the data and its sheets, less the columns `taken` as outcome or group."""
    grid = source.grid
    names = make_unique(grid.header)
    kept, from_sheets = _find_all(source, names, keep, "keep")
    dropped, _ = _find_all(source, names, drop, "drop")
    # A copy of the sheet's outcome in the data would leak it, however it is capitalised.
    used = {j for name in taken for j in matches(name, grid.header)}
    in_sheets = [name for sheet in source.sheets for name in sheet.header]
    if shadowed := [names[j] for j in sorted(used) if matches(grid.header[j], in_sheets)]:
        source.notes.append(
            f"Left out of the data, as the sheet's outcome or group has the same name: "
            f"{listed(shadowed)}. To use it as a feature, rename the sheet's column."
        )
    clashes = [names[j] for j in kept & (used | dropped)] + [n for n in from_sheets if n in taken]
    if clashes:
        raise InputError(
            f"{option('keep')} names {listed(clashes)}, but so does {option('target')}, "
            f"{option('group')} or {option('drop')}."
        )
    wanted = kept | {j for j, name in enumerate(names) if name in expected}
    suspects = [j for j, name in enumerate(grid.header) if _is_not_measured(name)]
    reasons = {
        reason: {j for j in suspects if re.fullmatch(pattern, grid.header[j])}
        for reason, pattern in NOT_MEASURED.items()
    }
    reasons["contaminants or decoys"] |= source.flagged
    reasons["parents"] = {2, 3} if grid.header[1:4] == ["IID", "PAT", "MAT"] else set()  # PLINK
    reasons["dates"] = find_dates(grid)
    # Text without a name is a row of units or a column of remarks.
    unnamed = {j for j in grid.spelled() if not grid.header[j] and np.isnan(grid.values(j)).all()}
    reasons = {"asked": dropped, **reasons, "unnamed text": unnamed - set(ids)}
    left_out = set(used)
    for reason, some in reasons.items():
        if some := some - left_out - (set() if reason == "asked" else wanted):
            source.notes.append(f"Left out as {reason}: {listed(names[j] for j in sorted(some))}.")
        left_out |= some
    id_columns = set(ids) - wanted - left_out
    left_out |= id_columns
    if expected:  # A stray word in a column that the model never uses is no reason to stop.
        left_out |= {j for j in grid.spelled() if j not in wanted and len(grid.words(j)[0])}
    columns = [j for j in range(len(names)) if j not in left_out]
    if copies := [names[j] for j in columns if grid.header[j] not in ("", names[j])]:
        source.notes.append(f"{len(copies):,} repeated name(s) were numbered: {listed(copies)}.")
    keep = [names[j] for j in sorted(kept)] + from_sheets
    absent = set(expected).difference(names, taken, from_sheets)
    from_sheets += dict.fromkeys(name for name in source.names() if name in absent)
    if not columns and not from_sheets:
        raise InputError(f"No features are left besides ids, the outcome and {option('drop')}.")
    id_names = [names[j] for j in sorted(id_columns)]
    names = [names[j] for j in columns]
    return FeatureColumns(columns, names, from_sheets, keep, id_names, reasons["dates"])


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
