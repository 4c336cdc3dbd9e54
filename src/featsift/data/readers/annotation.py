"""Gene symbols and descriptions, from the data file or from a table of their own."""

import re

import pandas as pd

from featsift.data.readers.cells import MISSING
from featsift.data.readers.grid import Grid
from featsift.data.readers.names import listing
from featsift.errors import InputError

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
            found[role] = cells.where(~cells.isin(MISSING | {"na", "---", "-666"}))
    return found.dropna(axis="columns", how="all")


def look_up(names: list[str], table: Grid) -> pd.DataFrame:
    """Describe `names` from the table, by whichever of its columns holds most of them."""
    facts = pd.DataFrame({name: table.text(j) for j, name in enumerate(table.header)})
    described = describe(facts)
    if described.empty:
        raise InputError(
            f"The annotation file has the columns {listing(table.header)}. "
            "Name one of them 'symbol' or 'description'."
        )
    # Ensembl ids come with and without a version.
    wanted = pd.Series(names).str.replace(r"^(ENS\w+)\.\d+$", r"\1", regex=True)
    keys = facts.replace(r"^(ENS\w+)\.\d+$", r"\1", regex=True)
    key = keys[max(keys, key=lambda column: wanted.isin(keys[column]).sum())]
    if not wanted.isin(key).any():
        raise InputError(
            f"No column of the annotation file holds the features' names ({listing(names, 4)})."
        )
    described = described.set_axis(key)[~key.duplicated().to_numpy()]
    return described.reindex(wanted).reset_index(drop=True)
