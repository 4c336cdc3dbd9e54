"""Weka's ARFF, dense or sparse."""

import re
from itertools import takewhile

import numpy as np
from scipy import sparse

from featsift.errors import InputError
from featsift.io.formats.grid import Spellings
from featsift.io.formats.source import Lines, Options, Source

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_UNCOMMENTED = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(?:{{(.*)}}|(\w+).*)")


def read_arff(lines: Lines, options: Options) -> Source:
    texts = ((n, re.findall(_UNCOMMENTED, text)[0] if "%" in text else text) for n, text in lines)
    lines = ((number, text.strip()) for number, text in texts if text.strip())
    header: list[str] = []
    levels: dict[int, list[str]] = {}  # of the attributes that are text; none if undeclared
    for _, line in takewhile(lambda one: one[1].lower() != "@data", lines):
        if attribute := _ATTRIBUTE.fullmatch(line):
            name, declared, kind = attribute.groups("")
            found = [_unquote(cell) for cell in _split(declared)]
            if kind.lower() not in ("numeric", "real", "integer") and found != ["0", "1"]:
                levels[len(header)] = found
            header.append(_unquote(name))
    spellings, rows, indices = Spellings(), [], []
    # A sparse row omits a nominal attribute that has its first value.
    omitted = {j: found[0] if found else "?" for j, found in levels.items()}
    for i, (number, line) in enumerate(lines):
        try:
            if line[0] + line[-1] == "{}":
                entries = (cell.split(None, 1) for cell in _split(line[1:-1] + ","))
                row = omitted | {int(j): cell for j, cell in entries}
                indices.append(np.array(list(row), np.int32))
                cells, places = list(row.values()), list(range(len(levels)))
            elif len(cells := _split(line)) == len(header):
                places = list(levels)
            else:
                raise ValueError
            words = [_unquote(cells[place]) for place in places]
            for place in places:
                cells[place] = "?"
            values = re.sub("['\"]", "", "\n".join(cells)).replace("?", "nan").splitlines()
            rows.append(np.array(values, float))
        except ValueError:
            raise InputError(
                f"Line {number} does not fit the {len(header):,} attributes. It may be cut off. "
                "Row weights and relational attributes are not supported."
            ) from None
        for word, known in zip(words, levels.values(), strict=True):
            if word and known and word not in known:
                raise InputError(f"Line {number} holds {word!r}, which is not declared.")
        rows[i][places] = spellings.read(words, i, list(levels))
    if indices:
        stored = np.concatenate(rows), np.concatenate(indices), np.cumsum([0, *map(len, rows)])
        (matrix := sparse.csr_array(stored, shape=(len(rows), len(header)))).check_format()
    grid = spellings.to_grid(
        header, matrix.sorted_indices() if indices else np.reshape(rows, (len(rows), len(header)))
    )
    grid.declared = frozenset(header[j] for j, found in levels.items() if found)
    return Source(grid, "columns", target=header[-1])


def _split(line: str) -> list[str]:
    """Weka splits at spaces too, but other programs write levels with spaces and no quotes."""
    if "," in line and "'" not in line and '"' not in line:
        return line.removesuffix(",").split(",") if line.strip(" ,") else []
    return re.findall(
        rf"(?:{_QUOTED}|[^,])+" if "," in re.sub(_QUOTED, "", line) else rf"{_QUOTED}|\S+", line
    )


def _unquote(cell: str) -> str:
    cell = cell.strip()
    is_quoted = re.fullmatch(_QUOTED, cell)
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if is_quoted else "" if cell == "?" else cell
