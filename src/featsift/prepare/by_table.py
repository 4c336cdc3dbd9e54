"""Preparing each of several tables in its own way. A step for one is named like `rna:log-cpm`."""

from collections.abc import Sequence

import numpy as np

from featsift.data.dataset import Dataset
from featsift.errors import InputError, listed, option
from featsift.prepare.outcome import OutcomeScale
from featsift.prepare.recipes import AnyStep, Prepare, Prepared, fit_steps, step_names
from featsift.runtime.arrays import Array, Indices


def recipes(prepare: Prepare) -> dict[str, list[str]]:
    """Each table's checked step names. Those that name no table are under ""."""
    found: dict[str, list[str]] = {}
    for entry in prepare.split(",") if isinstance(prepare, str) else prepare or ():
        table, _, step = str(entry).strip().rpartition(":")
        found.setdefault(table, []).append(step)
    for steps in found.values():
        step_names(steps)
    return found


def for_each_table(prepare: Prepare, tables: Sequence[str]) -> list[str]:
    """Name every table's steps. One that has none of its own takes those that name no table."""
    given = recipes(prepare or "none")
    if unknown := set(given) - {"", *tables}:
        raise InputError(
            f"{option('prepare')} names {listed(unknown)}, but the tables are {listed(tables)}."
        )
    return [
        f"{name}:{step}" for name in tables for step in given.get(name, given.get("", ["auto"]))
    ]


def table_columns(names: Array, tables: Sequence[str]) -> list[Indices]:
    """Each table's columns. Those that name no table are the first's."""
    if not tables:
        return []
    places = {table: place for place, table in enumerate(tables)}
    owners = np.array([places.get(name.partition(":")[0], 0) * (":" in name) for name in names])
    return [np.flatnonzero(owners == place) for place in range(len(tables))]


def table_of(step: AnyStep, tables: Sequence[str]) -> str:
    """The table that a step was fitted to, before it was cut down to a model's features."""
    names = step.other_inputs() or getattr(step, "channels", None) or getattr(step, "columns", [""])
    owners = table_columns(np.array(names[:1], dtype=object), tables)
    return tables[int(np.argmax([len(columns) for columns in owners]))]


def fit_by_table(prepare: Prepare, data: Dataset, kept: Indices) -> Prepared:
    given = recipes(prepare)
    if not any(given):
        return fit_steps(prepare, data, kept)
    tables = [name for name in given if name]
    steps: list[AnyStep] = []
    for name, columns in zip(tables, table_columns(data.names, tables), strict=True):
        if not any(feature.startswith(f"{name}:") for feature in data.names[columns]):
            raise InputError(f"{option('prepare')} names the table {name!r}, but there is none.")
        own = fit_steps(
            given[name], data.take_columns(columns), np.flatnonzero(np.isin(columns, kept))
        )
        # There is one outcome, and the first table settles its scale.
        steps += [s for s in own.steps if name == tables[0] or not isinstance(s, OutcomeScale)]
    steps.sort(key=lambda step: step.is_for_model)
    measured = data
    for step in steps:
        data = step.apply(data)
        measured = measured if step.is_for_model else data
    return Prepared(steps, data, measured)
