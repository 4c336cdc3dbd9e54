"""The files of a result's folder."""

from operator import attrgetter
from pathlib import Path

from featsift.report.page import make_sections, methods_text, render_report
from featsift.report.tables import as_csv
from featsift.report.text import printable
from featsift.result.schema import Findings
from featsift.result.storage import RESULT, TRAINING, json_files
from featsift.runtime.threads import thread_map, use_threads

FIGURES = "report-figures"
# All that a run may write. A folder that holds one of these is not written to by accident.
FILES = (
    "features.csv",
    "front.csv",
    "panel.csv",
    "methods.txt",
    FIGURES,
    "report.html",
    TRAINING,
    RESULT,
)


def report_files(result: Findings) -> dict[str, str | bytes]:
    """The page, and what a paper takes from it."""
    sections = make_sections(result)
    figures = [figure for section in sections for figure in section.figures]
    with use_threads(None):
        images = thread_map(attrgetter("png"), figures)
    return {
        **{name: as_csv(make()) for section in sections for name, make in section.tables.items()},
        **{f"{FIGURES}/{figure.name}.svg": figure.svg for figure in figures},
        **{f"{FIGURES}/{one.name}.png": png for one, png in zip(figures, images, strict=True)},
        "methods.txt": printable(methods_text(result, sections)) + "\n",
        "report.html": render_report(result, sections),
    }


def result_files(result: Findings) -> dict[str, str | bytes]:
    return report_files(result) | json_files(result)


def remove_stale(folder: Path, written: dict[str, str | bytes]) -> None:
    """Remove what only the result that was replaced had, which would pass for this one's."""
    figures = [path for kind in ("svg", "png") for path in folder.glob(f"{FIGURES}/*.{kind}")]
    for path in [*figures, *(folder / name for name in FILES)]:
        if path.is_file() and path.relative_to(folder).as_posix() not in written:
            path.unlink()
