"""The `featsift` command. Heavy modules are imported inside each command, to keep `--help` fast."""

import shlex
import sys
from io import TextIOWrapper
from typing import Any

import click

from featsift import __version__
from featsift.cli.compare import compare
from featsift.cli.demo import demo
from featsift.cli.options import INTERRUPTED
from featsift.cli.predict import predict
from featsift.cli.report import report
from featsift.cli.resize import resize
from featsift.cli.select import select
from featsift.errors import InputError, on_command_line, recording_notices
from featsift.report.text import printable
from featsift.runtime.text import as_unicode


def _print_notice(message: str) -> None:
    click.echo(f"Note: {printable(message)}", err=True)


class _Commands(click.Group):
    """Turns expected failures into one line, and remembers the command as it was typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["command"] = as_unicode(shlex.join(["featsift", *args]))
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with on_command_line(), recording_notices(_print_notice):
                return super().invoke(ctx)
        except (InputError, OSError) as error:
            raise click.ClickException(printable(str(error))) from error
        except MemoryError as error:
            advice = "Close other programs, or use a larger machine or a part of the table."
            raise click.ClickException(f"Out of memory. {advice} {error}".strip()) from error
        except KeyboardInterrupt:
            click.echo("Stopped.", err=True)
            ctx.exit(INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=[demo, select, predict, resize, report, compare],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="featsift")
def main() -> None:
    """Find the few features that predict an outcome, and how well they do on new samples."""
    # A name that the terminal cannot show is no reason to stop.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
