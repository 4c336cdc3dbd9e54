"""`featsift report`."""

from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False))
def report(folder: str) -> None:
    """Draw report.html and its figures again, from the result that `select` saved in DIR."""
    from featsift import Result
    from featsift.report.files import report_files
    from featsift.runtime.files import write_together

    # The tables may have been edited, or hold samples that the result no longer has.
    files = report_files(Result.load(folder))
    write_together(Path(folder), {name: files[name] for name in files if not name.endswith(".csv")})
    click.echo(f"Open {Path(folder, 'report.html')}")
