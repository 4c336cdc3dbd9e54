"""Gene symbols and descriptions, from the data file or from a table of their own."""

import re
from collections.abc import Iterable

import pandas as pd

from featsift.errors import InputError, listed
from featsift.io.formats.cells import MISSING
from featsift.io.formats.grid import Grid
from featsift.io.formats.source import Source

# Headers in order of preference, reduced to lower-case letters.
_HEADERS = {
    "symbol": "(pr|hgnc|mgi)?(gene)?symbols? (external)?genename featurename gene",
    "description": "(gene)?desc(ription)? (pr)?genetitle definition genename name",
}


def describe(facts: pd.DataFrame) -> pd.DataFrame:
    """Pick the symbol and description out of columns of facts about features."""
    headers = {re.sub("[^a-z]", "", str(name).lower()): j for j, name in enumerate(facts.columns)}
    found = pd.DataFrame(index=range(len(facts)))
    for role, patterns in _HEADERS.items():
        fits = [
            key for pattern in patterns.split() for key in headers if re.fullmatch(pattern, key)
        ]
        if fits:
            cells = facts.iloc[:, headers.pop(fits[0])].astype(object).reset_index(drop=True)
            found[role] = cells.where(~cells.isin(MISSING | {"---", "-666"}))
    return found.dropna(axis="columns", how="all")


def annotate(source: Source, table: Grid) -> None:
    """Describe the features from `table`, by whichever of its columns holds most of them."""
    facts = pd.DataFrame({name: table.text(j) for j, name in enumerate(table.header)})
    described = describe(facts)
    if described.empty:
        raise InputError(
            f"The annotation file has the columns {listed(table.header, 12)}. "
            "Name one of them 'symbol' or 'description'."
        )
    names = _unversioned(source.grid.header)
    key = max((_unversioned(facts[name]) for name in facts), key=lambda ids: names.isin(ids).sum())
    if not (n_found := names.isin(key).sum()):
        raise InputError(
            f"No column of the annotation file holds the features' names ({listed(names)})."
        )
    found = described.set_axis(key)[~key.duplicated()].reindex(names).reset_index(drop=True)
    source.annotations = found.combine_first(source.annotations)
    source.notes.append(f"The annotation file describes {n_found:,} features.")


def _unversioned(names: Iterable[str]) -> pd.Index:
    """Ensembl ids come with and without a version."""
    return pd.Index([name.split(".")[0] if name.startswith("ENS") else name for name in names])
