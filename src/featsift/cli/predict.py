"""`featsift predict`."""

from pathlib import Path
from typing import Any

import click

from featsift.cli.options import FILE
from featsift.cli.reading import reading_options
from featsift.errors import InputError


@click.command()
@click.argument("result", metavar="DIR", type=click.Path(exists=True, path_type=Path))
@click.argument("data", metavar="NEW_DATA", type=FILE)
@click.option("--target", metavar="COLUMN", help="The outcome, if it has another name here.")
@click.option("--group", metavar="COLUMN", help="The subject, if it has another name here.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The CSV file to write. By default a new predictions.csv in DIR.",
)
@click.option("--overwrite", is_flag=True, help="Replace that file if it exists.")
@click.option("--ignore-scale", is_flag=True, help="Go on although the scale looks different.")
@click.option("--as-is", is_flag=True, help="The values are log2 counts per million already.")
@reading_options
def predict(
    result: Path,
    data: Path,
    target: str | None,
    group: str | None,
    out: Path | None,
    overwrite: bool,
    ignore_scale: bool,
    as_is: bool,
    **reading: Any,
) -> None:
    """Predict the samples in NEW_DATA with the panel and model that `select` saved in DIR."""
    from featsift.cli import show
    from featsift.data.readers import read_table
    from featsift.report.folder import unused_path
    from featsift.report.predict import predict_cohort
    from featsift.report.record import load_result
    from featsift.report.tables import as_csv
    from featsift.runtime.files import write_together

    record = load_result(result)
    if out and out.exists() and not overwrite:
        raise InputError(f"{out} exists. Name another file with --out, or pass --overwrite.")
    default = (result if result.is_dir() else result.parent) / "predictions.csv"
    out = out or (default if overwrite else unused_path(default))
    reading["log_cpm"] |= record["data"]["log_cpm"] and not as_is
    reading["categorical"] = [*reading["categorical"], *record["model"]["levels"]]
    table = read_table(
        data,
        target=target or record["data"]["target"],
        group=group or record["data"]["group"],
        target_optional=True,
        expected_shares=record["read_shares"],
        expected_features=record["model"]["features"],
        **reading,
    )
    for option, name, found in (("--target", target, table.y), ("--group", group, table.groups)):
        if name and found is None:
            raise InputError(f"Nothing is named {name!r} ({option}). Check the spelling.")
    predictions, score = predict_cohort(record, table, ignore_scale=ignore_scale)
    write_together(out.parent, {out.name: as_csv(predictions)})
    show.cohort(table, predictions, score, out)
