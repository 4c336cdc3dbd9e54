"""Gene symbols and descriptions, from the data file or from a table of their own."""

import re

import pandas as pd

from featsift.data.matching import link_names
from featsift.errors import InputError, listed, option
from featsift.io.formats.cells import MISSING
from featsift.io.formats.grid import Grid
from featsift.io.formats.source import Source
from featsift.io.names import locate_one

# Headers in order of preference, reduced to lower-case letters.
_HEADERS = {
    "symbol": "(pr|hgnc|mgi)?(gene)?symbols? (external)?genenames? featurename genes?",
    "description": "(gene|.*protein)?desc(ription)? (pr)?genetitle definition genename name",
}


def describe(facts: pd.DataFrame) -> pd.DataFrame:
    """Pick the symbol and description out of columns of facts about features."""
    headers = {re.sub("[^a-z]", "", str(name).lower()): j for j, name in enumerate(facts.columns)}
    found = pd.DataFrame(index=range(len(facts)))
    if "geneassignment" in headers:  # Affymetrix: accession // symbol // description // ...
        parts = facts.iloc[:, headers["geneassignment"]].str.split(" *///? *", regex=True)
        found["symbol"], found["description"] = (parts.str.get(i).to_numpy() for i in (1, 2))
    for fact, patterns in _HEADERS.items():
        fits = [
            key for pattern in patterns.split() for key in headers if re.fullmatch(pattern, key)
        ]
        if fits:
            cells = facts.iloc[:, headers.pop(fits[0])].astype(object).reset_index(drop=True)
            found[fact] = cells.where(~cells.isin(MISSING | {"---", "-666"}))
    return found.dropna(axis="columns", how="all")


def annotate(source: Source, table: Grid, symbols: str | None) -> None:
    """Describe the features from `table`, by whichever of its columns holds most of them."""
    columns = [j for j in range(len(table.header)) if not table.is_row_number(j)]
    facts = pd.DataFrame({table.header[j]: table.text(j) for j in columns})
    described = describe(facts)
    if symbols:
        described["symbol"] = table.labels(locate_one(symbols, table.header, "annotation_column"))
    if described.empty:
        raise InputError(
            f"The annotation file has the columns {listed(table.header, 12)}. "
            f"Name the one that holds the symbols with {option('annotation_column')}."
        )
    names = source.grid.header
    links = link_names({0: names}, {name: facts[name].tolist() for name in facts}, enough=0.5)
    link = max(links.values(), key=lambda one: one.n_shared)
    if not link.n_shared:
        raise InputError(
            f"No column of the annotation file holds the features' names ({listed(names)})."
        )
    keys = pd.Index(link.other_keys)
    found = described.set_axis(keys)[~keys.duplicated() & (keys != "")].reindex(link.keys)
    source.annotations = found.reset_index(drop=True).combine_first(source.annotations)
    source.notes.append(f"The annotation file describes {link.n_shared:,} features.")
