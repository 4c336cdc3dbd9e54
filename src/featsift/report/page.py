"""report.html: one self-contained page about a selection."""

from importlib import import_module

from markupsafe import Markup
from msgspec.structs import asdict

from featsift.report.html import render
from featsift.report.section import MOST_CLASSES, MOST_FEATURES, Section
from featsift.result.schema import Findings

# Modules of report/sections, in the order of the page and of the Methods text.
SECTIONS = (
    "verdict",
    "tiles",
    "panel",
    "sizes",
    "spectrum",
    "performance",
    "survival",
    "design",
    "tables",
    "baselines",
    "discovery",
    "features",
    "search",
    "model",
    "methods",
    "tripod",
)


def make_sections(result: Findings) -> list[Section]:
    modules = (import_module(f"featsift.report.sections.{name}") for name in SECTIONS)
    return [section for module in modules if (section := module.section(result))]


def methods_text(result: Findings, sections: list[Section]) -> str:
    return " ".join(sentence for section in sections for sentence in section.methods)


def render_report(result: Findings, sections: list[Section] | None = None) -> str:
    sections = sections or make_sections(result)
    shared = asdict(result) | {
        "result": result,
        "label": result.label,
        "methods_text": methods_text(result, sections),
        "most_features": MOST_FEATURES,
        "most_classes": MOST_CLASSES,
    }
    parts = [
        render(
            f"sections/{section.template}",
            **{**shared, **section.values, "figures": {one.name: one for one in section.figures}},
        )
        for section in sections
        if section.template
    ]
    return str(render("report.html", **shared, parts=parts))


def render_for_notebook(result: Findings) -> str:
    """The report in a frame, which keeps its style and script away from the notebook's."""
    frame = Markup('<iframe title="Report" srcdoc="{}" style="{}"></iframe>')
    return str(frame.format(render_report(result), "width: 100%; height: 44rem; border: 0"))
