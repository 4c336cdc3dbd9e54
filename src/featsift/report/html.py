"""The templates that all pages share. Everything put into them is escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def figure(value: float | None, form: str = ".3f") -> str:
    """A number for a table, or a dash where there is none."""
    return "\N{EN DASH}" if value is None or value != value else format(value, form)


def significant(value: float | None) -> str:
    """Three significant digits, or for a large number all its whole ones."""
    return figure(value, ",.0f" if value and abs(value) >= 100 else "#.3g")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("featsift.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": figure, "significant": significant}
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)
