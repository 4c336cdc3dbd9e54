"""Several tables of the same samples, joined by id. A feature is named like `rna:TP53`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featsift.errors import InputError, listed, option
from featsift.io.names import make_unique, numbered
from featsift.io.table import Table, read_table
from featsift.runtime.text import as_unicode, fold

# Options that list features. A name with no table is the first table's, or the sheet's.
_OF_FEATURES = "keep", "drop", "categorical", "covariates", "expected_features"
# The first table settles which samples count, and what is known of them.
_OF_THE_FIRST = "batch", "where", "classes", "event"


def name_tables(files: Sequence[Any]) -> dict[str, Any]:
    """Each file under its name, less the ending."""
    stems = [as_unicode(Path(file).name).split(".")[0] or "table" for file in files]
    names = [re.sub(r"[:,\s]+", "_", name) for name in make_unique(stems)]
    return dict(zip(names, files, strict=True))


def match_tables(given: Mapping[str, Any], trained: list[str], inputs: list[str]) -> dict[str, Any]:
    """New files under the training tables' names: as their own names say, or else in order."""
    needed = [name for name in trained if any(one.startswith(f"{name}:") for one in inputs)]
    named = {}
    for own, source in given.items():
        # A file such as new_rna.csv says which table it is.
        within = [
            name
            for name in trained
            if re.search(rf"(?i)(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", own)
        ]
        if own in trained or len(within) == 1:
            named[own if own in trained else within[0]] = source
    if len(named) == len(given) and set(needed) <= set(named):
        return {name: named[name] for name in trained if name in named}
    for names in (trained, needed):
        if len(names) == len(given):
            return dict(zip(names, given.values(), strict=True))
    raise InputError(
        f"The model was made from the tables {listed(trained)}, and needs {listed(needed)}. Pass a "
        f"file for each, in that order, and not {len(given)}."
    )


def read_tables(sources: Mapping[str, Any], **reading: Any) -> Table:
    """The samples that are in all of the tables. The options are those of `read_table`.

    `expected_layouts` has each table's `expected_layout`.
    """
    names = list(sources)
    if odd := [name for name in names if not re.fullmatch(r"[^:,\s]+", name)]:
        raise InputError(f"A table's name may hold no colon, comma or space: {listed(odd)}.")
    if reading.get("log_cpm"):
        raise InputError(
            f"{option('log_cpm', True)} would treat every table as counts. Counts are recognised "
            f"table by table, or name them, as in {option('prepare', f'{names[0]}:log-cpm')}."
        )
    tables: dict[str, Table] = {}
    for name, source in sources.items():
        try:
            first = next(iter(tables.values()), None)
            tables[name] = _read_one(source, _options_of(name, names, reading), first)
        except InputError as error:
            raise InputError(f"In the table {name}: {error}") from error
    plain = set(tables[names[0]].keep) | set(reading.get("expected_features", ()))
    return _join(tables, plain)


def _options_of(table: str, names: list[str], reading: dict[str, Any]) -> dict[str, Any]:
    options = dict(reading)
    for key in set(_OF_FEATURES) & set(reading):
        listing = [reading[key]] if isinstance(reading[key], str) else reading[key]
        parts = [(name, *name.partition(":")) for name in listing]
        options[key] = [
            rest if start == table and colon else name
            for name, start, colon, rest in parts
            if (start if colon and start in names else names[0]) == table
        ]
    if layouts := options.pop("expected_layouts", None):
        options["expected_layout"] = layouts[table]
    if table != names[0]:
        options = {key: value for key, value in options.items() if key not in _OF_THE_FIRST}
        options["target_optional"] = True
    return options


def _read_one(source: Any, options: dict[str, Any], first: Table | None) -> Table:
    table = read_table(source, **options)
    if first and not options.get("features_in"):
        known = set(map(fold, first.sample_ids))
        if known.isdisjoint(map(fold, table.sample_ids)) and known & set(
            map(fold, table.feature_names)
        ):
            options["features_in"] = "rows"
            table = read_table(source, **options)
    ids = pd.Index(list(map(fold, table.sample_ids)))
    has_no_ids = table.sample_ids == numbered(len(ids), "") and not table.id_columns
    if has_no_ids and not options.get("samples"):
        raise InputError(
            "It has no sample ids. Tables are joined by id, never by position: add a column of "
            f"ids, or name it with {option('sample_id')}."
        )
    if ids.has_duplicates:
        raise InputError(f"These sample ids repeat: {listed(ids[ids.duplicated()].unique())}.")
    return table


def _join(tables: dict[str, Table], plain: set[str]) -> Table:
    first = next(iter(tables.values()))
    indexes = {name: pd.Index(list(map(fold, one.sample_ids))) for name, one in tables.items()}
    ids = next(iter(indexes.values()))
    is_shared = np.logical_and.reduce([ids.isin(index) for index in indexes.values()])
    if not is_shared.any():
        examples = (f"{name} has {listed(one.sample_ids, 3)}" for name, one in tables.items())
        raise InputError(f"No sample is in all of the tables: {'; '.join(examples)}.")
    notes = [f"Joined {len(tables)} tables by id. {is_shared.sum():,} samples are in all of them."]
    if not is_shared.all():
        lost = np.array(first.sample_ids, dtype=object)[~is_shared]
        notes.append(f"{len(lost):,} sample(s) are not, and were left out: {listed(lost, 20)}.")
    rows = np.flatnonzero(is_shared)
    # A copy of the batch or the subject in a later table is no feature there either.
    taken = {fold(str(one.name)) for one in (first.groups, first.batch) if one is not None}
    blocks, keep, annotations = [], [], []
    names: list[str] = []
    namesakes: dict[str, Any] = {}
    for name, table in tables.items():
        called = {
            own: own if table is first and own in plain else f"{name}:{own}"
            for own in table.feature_names
            if table is first or fold(own) not in taken
        }
        places = indexes[name].get_indexer(ids[rows])
        columns = np.flatnonzero(pd.Index(table.feature_names).isin(called))
        X, table.X = table.X, None
        blocks.append(X[places][:, columns] if sparse.issparse(X) else X.iloc[places, columns])
        names += called.values()
        keep += [called[own] for own in table.keep]
        annotations.append(table.annotations.reindex(list(called)).rename(index=called))
        namesakes |= {called[own]: one for own, one in table.namesakes.items() if own in called}
        notes += [
            f"{name}: {note}" for note in table.notes if table is first or note not in first.notes
        ]
    sample_ids = [first.sample_ids[row] for row in rows]
    per_sample = {key: getattr(first, key) for key in ("y", "groups", "batch", "facts")}
    return replace(
        first,
        X=_side_by_side(blocks, sample_ids, names),
        feature_names=names,
        sample_ids=sample_ids,
        keep=keep,
        annotations=pd.concat(annotations),
        notes=notes,
        namesakes=namesakes,
        parts={name: table.layout for name, table in tables.items()},
        **{key: column.iloc[rows] for key, column in per_sample.items() if column is not None},
    )


def _side_by_side(blocks: list[Any], sample_ids: list[str], names: list[str]) -> Any:
    has_text = any(
        len(one.select_dtypes("category").columns) for one in blocks if hasattr(one, "iloc")
    )
    if any(map(sparse.issparse, blocks)) and not has_text:
        return sparse.hstack([sparse.csr_array(one) for one in blocks], format="csr")
    frames = (pd.DataFrame(one.toarray()) if sparse.issparse(one) else one for one in blocks)
    return pd.concat([one.set_axis(sample_ids) for one in frames], axis=1).set_axis(names, axis=1)
