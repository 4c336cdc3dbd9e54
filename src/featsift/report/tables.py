"""The CSV files of a result."""

from io import StringIO

import pandas as pd

from featsift.data.dataset import Dataset
from featsift.data.readers import Table
from featsift.data.spreadsheet import write_csv
from featsift.report.record import Record, label

# Not a semicolon, at which some spreadsheets would start a new cell.
_BETWEEN_NAMES = " | "


def as_csv(frame: pd.DataFrame) -> str:
    text = StringIO()
    write_csv(frame, text)
    return text.getvalue()


def features_table(record: Record) -> pd.DataFrame:
    panel = pd.DataFrame(record["panel"])
    panel["stand_ins"] = [
        _BETWEEN_NAMES.join(label(record, other["feature"]) for other in others)
        for others in panel["stand_ins"]
    ]
    annotations = pd.DataFrame([record["annotations"].get(name, {}) for name in panel["feature"]])
    return pd.concat([panel[["feature"]], annotations, panel.drop(columns="feature")], axis=1)


def front_table(record: Record) -> pd.DataFrame:
    rows = []
    for row in record["front"]:
        low, high = row["held_out_interval"] or (None, None)
        rows.append(
            {
                "size": row["size"],
                "held_out_error": row["held_out_error"],
                "held_out_low": low,
                "held_out_high": high,
                "optimistic_error": row["optimistic_error"],
                "chosen": row["chosen"],
                "features": _BETWEEN_NAMES.join(label(record, name) for name in row["features"]),
            }
        )
    front = pd.DataFrame(rows)
    return front.dropna(axis=1, how="all")


def panel_table(table: Table, panel: Dataset) -> pd.DataFrame:
    """The samples, reduced to their ids and groups, the chosen features and the target."""
    has_ids = table.sample_ids != [str(row + 1) for row in range(panel.n_rows)]
    ids = pd.Series(table.sample_ids, name=[*table.id_columns, "sample"][0]) if has_ids else None
    parts = [ids, table.groups, panel.to_frame(), table.y]
    return pd.concat([part.reset_index(drop=True) for part in parts if part is not None], axis=1)
