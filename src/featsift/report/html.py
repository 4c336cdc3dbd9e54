"""The templates that all pages share. Everything put into them is escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from featsift.report import text


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("featsift.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = text.figure, text.significant, text.capital, text.count, text.joined
    environment.filters |= {one.__name__: one for one in filters}
    return environment


def render(template: str, **values: Any) -> Markup:
    return Markup(text.printable(_environment().get_template(template).render(**values)))
