"""`featsift demo`."""

from typing import Any

import click

from featsift.cli.options import METHODS_HELP
from featsift.cli.select import select_and_show, selection_options


@click.command(epilog=METHODS_HELP)
@selection_options
def demo(**options: Any) -> None:
    """Find 30 real breast-cancer measurements among 5,000 decoys. Needs no download."""
    from featsift.datasets.demo import DECOY_PREFIX, demo_tables

    click.echo("Hiding 30 real measurements of breast tumours among 5,000 shuffled decoys.")
    study, others = demo_tables()
    result = select_and_show(study, source="demo", **options)
    panel = result.features
    n_real = sum(not name.startswith(DECOY_PREFIX) for name in panel)
    click.echo(f"\n{n_real} of the {len(panel)} chosen features are real measurements.")
    if score := result.predict_cohort(others, ignore_scale=True).score:
        click.echo(
            f"On {score.outcome.n_rows} more tumours that took no part in the study, the panel's "
            f"balanced accuracy is {score.measures['balanced_accuracy']:.0%}."
        )
