"""`featsift demo`."""

from typing import Any

import click

from featsift.cli.options import METHODS_HELP
from featsift.cli.select import select_from, selection_options


@click.command(epilog=METHODS_HELP)
@selection_options
def demo(**options: Any) -> None:
    """Find 30 real breast-cancer measurements among 5,000 decoys. Needs no download."""
    from featsift.datasets.demo import DECOY_PREFIX, demo_table

    click.echo("Hiding 30 real measurements of breast tumours among 5,000 shuffled decoys.")
    panel = select_from(demo_table(), "demo", **options)["panel"]
    n_real = sum(not row["feature"].startswith(DECOY_PREFIX) for row in panel)
    click.echo(f"{n_real} of the {len(panel)} chosen features are real measurements.")
