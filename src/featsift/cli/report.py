"""`featsift report`."""

from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False))
def report(folder: str) -> None:
    """Draw report.html again, from the result that `select` saved in DIR."""
    from featsift import Result
    from featsift.report.page import render_report
    from featsift.runtime.files import write_together

    write_together(Path(folder), {"report.html": render_report(Result.load(folder))})
    click.echo(f"Open {Path(folder, 'report.html')}")
