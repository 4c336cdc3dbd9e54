"""The templates that all pages share. Everything put into them is escaped."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from featsift.report import text


def breakable(name: str) -> Markup:
    """A long name, which may wrap after its punctuation, or where it has none after 28 letters."""
    if len(name) <= 18:
        return escape(name)
    return Markup("<wbr>").join(re.findall(r"(?s).{1,28}?(?:[_|;/:\s]+|(?<=\D)\.|\Z)|.{28}", name))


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
    environment.filters["breakable"] = breakable
    return environment


def render(template: str, **values: Any) -> Markup:
    return Markup(text.printable(_environment().get_template(template).render(**values)))
