"""The text formats of gene expression: GEO's series matrix and SOFT, GCT and CLS."""

import csv
import re
from itertools import chain, dropwhile, islice, takewhile

import pandas as pd

from featsift.data.limits import check_size
from featsift.errors import InputError, listed, option
from featsift.io.formats.body import split_record
from featsift.io.formats.delimited import read_delimited
from featsift.io.formats.grid import Grid
from featsift.io.formats.source import Lines, Options, Source
from featsift.io.names import make_unique, matches

_NEXT_KEY = re.compile(r"[;|](?=[^:;|=]{1,60}[:=](?!//))|,(?=[^:;,()]{1,60}: )")


def read_geo(lines: Lines, options: Options) -> Source:
    sheet = _geo_sheet(lines)
    if options.all_labels:  # It serves as the sample sheet of a supplementary file.
        return Source(Grid.of_frame(sheet))
    table = _geo_table(lines)
    opening = list(islice(table, 2))
    if len(opening) < 2:
        raise InputError(
            "Its table is empty, as is usual for sequencing studies. Read the counts from "
            f"the series' supplementary file, and pass this one as {option('samples')}."
        )
    grid = read_delimited(chain(opening, table), options, "\t").grid
    if sorted(sheet.index) != sorted(grid.header[1:]):
        raise InputError("The samples in its table are not those of !Sample_geo_accession.")
    return Source(grid, "rows", fact_columns=1, sheets=[Grid.of_frame(sheet.loc[grid.header[1:]])])


def _geo_table(lines: Lines) -> Lines:
    for line in lines:
        if "!series_matrix_table_end" in line[1][:30]:
            return
        yield line
    raise InputError("It is cut off: !series_matrix_table_end is missing. Download it again.")


def _geo_sheet(lines: Lines) -> pd.DataFrame:
    """Read the lines above the table into one row per sample and one column per key."""
    metadata = [""]
    for _, line in lines:
        if "!series_matrix_table_begin" in line[:30]:
            break
        if line.startswith(("!", '"!')):
            metadata.append(line)
        else:  # A stray carriage return broke the line.
            metadata[-1] += line
    rows = [
        next(csv.reader([line.rstrip()], delimiter="\t"))
        for line in metadata
        if "!Sample_" in line[:9]
    ]
    ids = next((row[1:] for row in rows if row[0] == "!Sample_geo_accession"), None)
    if not ids:
        raise InputError("It has no !Sample_geo_accession line. It may be cut off.")
    if long := [row[0] for row in rows if len(row) > len(ids) + 1]:
        raise InputError(f"A {long[0]} line has more cells than the {len(ids)} samples.")
    keyed: dict[str, dict[int, str]] = {}
    channels: dict[str, str] = {}
    plain: list[tuple[str, dict[int, str]]] = []
    for tag, *cells in rows:
        field = tag.removeprefix("!Sample_")
        plain.append((field, {}))
        for sample, cell in enumerate(cells):
            # Keys shift between lines from sample to sample, so each cell speaks for itself.
            for part in _NEXT_KEY.split(cell) if field.startswith("characteristics") else [""]:
                key, *values = map(
                    str.strip, re.split(":" if ":" in part else "=", part, maxsplit=1)
                )
                if not values:
                    plain[-1][1][sample] = part or cell
                elif values[0]:
                    if channels.setdefault(key, field) != field:
                        key += field.removeprefix("characteristics")
                    column = keyed.setdefault(key, {})
                    column[sample] = "; ".join([*filter(None, [column.get(sample)]), *values])
    # A characteristic keeps its name where one of GEO's own lines has it too.
    own = [(f"Sample_{n}" if matches(n, [*keyed]) else n, c) for n, c in plain if any(c.values())]
    columns = dict(zip(make_unique([name for name, _ in own]), (c for _, c in own), strict=True))
    return pd.DataFrame(columns | keyed, index=range(len(ids))).set_axis(ids)


def read_soft(lines: Lines, options: Options) -> Source:
    """The table of a platform, which a family file follows with those of the samples."""
    rest = dropwhile(lambda line: not line[1].startswith("!platform_table_begin"), lines)
    table = takewhile(lambda line: not line[1].startswith("!platform_table_end"), rest)
    if not options.all_labels or not next(table, None):
        raise InputError(
            f"A SOFT file is read only for its platform's table, as {option('annotation')}. "
            "For the data, download the series matrix."
        )
    return read_delimited(table, options, "\t")


def read_gct(lines: Lines, options: Options) -> Source:
    lines = (line for line in lines if line[1].strip())
    opening = list(islice(lines, 3))
    sizes = opening[1][1].replace('"', "").split() if len(opening) == 3 else []
    if len(sizes) not in (2, 4) or not all(size.isdecimal() for size in sizes):
        raise InputError("Line 2 of a GCT file gives its numbers of rows and samples.")
    n_rows, n_samples, n_facts, n_sheet_rows = map(int, [*sizes, "1", "0"][:4])
    check_size((n_rows, n_samples))
    sheet_rows = [split_record(*line, lines, "\t") for line in islice(lines, n_sheet_rows)]
    grid = read_delimited(chain(opening[2:], lines), options, "\t").grid
    first = n_facts + 1
    if (len(grid), len(grid.header) - first) != (n_rows, n_samples):
        raise InputError(
            f"It declares {n_rows:,} rows and {n_samples:,} samples but holds {len(grid):,} and "
            f"{len(grid.header) - first:,}. It may be cut off; if it was edited, correct line 2."
        )
    if any(len(row) < first + n_samples for row in sheet_rows):
        raise InputError("A row of sample annotations is shorter than the header.")
    sheet = pd.DataFrame({row[0]: row[first : first + n_samples] for row in sheet_rows})
    sheets = [Grid.of_frame(sheet.mask(sheet == "-666"))] if sheet_rows else []
    return Source(grid, "rows", fact_columns=first, sheets=sheets)


def read_cls(lines: Lines, options: Options) -> Source:
    """Read the outcome, which nothing but order links to the samples."""
    texts = [line.strip() for _, line in lines if line.strip()]
    rows = [text.replace("#", " ", 1).split() for text in texts]
    if len(rows) < 3:
        raise InputError("A CLS file has three lines. This one may be cut off.")
    sizes, names, labels = rows[0], rows[1], [label for row in rows[2:] for label in row]
    if sizes == ["numeric"]:
        parts = (part.partition("\n") for part in "\n".join(["", *texts[1:]]).split("\n#")[1:])
        profiles = pd.DataFrame({name.strip(): values.split() for name, _, values in parts})
        note = f"The CLS file has {listed(profiles)}; {option('target')} picks one, or the first."
        return Source(
            Grid.of_frame(profiles),
            target=profiles.columns[0],
            notes=[note] * (profiles.shape[1] > 1),
        )
    seen = list(dict.fromkeys(labels))
    if [len(labels), len(seen), len(names)] != [int(sizes[0]), int(sizes[1]), int(sizes[1])]:
        raise InputError(
            f"It declares {sizes[0]} samples in {sizes[1]} classes, but names {len(names)} "
            f"classes and has {len(labels)} labels of {len(seen)} kinds."
        )
    mapping = dict(zip(seen, seen if set(seen) == set(names) else names, strict=True))
    note = "CLS labels: " + ", ".join(f"{label} is {name}" for label, name in mapping.items()) + "."
    if seen != sorted(seen, key=lambda label: (len(label), label)) and set(seen) != set(names):
        note += (
            " They are paired by first appearance, as GSEA does; some programs would pair them"
            " by number. To leave no doubt, write the class names on line 3."
        )
    grid = Grid.of_frame(pd.DataFrame({"class": [mapping[label] for label in labels]}))
    return Source(grid, target="class", categorical={"class"}, notes=[note])
