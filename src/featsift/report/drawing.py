"""Matplotlib figures as SVG to put inside a page."""

import re
import warnings
from collections.abc import Callable
from io import StringIO
from typing import Any

from markupsafe import Markup, escape
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#8a939c"
COLOURS = [BLUE, ORANGE, GREEN, RED, "#cc79a7", "#56b4e9", "#b5a800", "#333333"]

_STYLE: Any = {
    "svg.fonttype": "none",
    # A dollar sign in a user's name must not start a formula.
    "text.parse_math": False,
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.frameon": False,
    "legend.fontsize": 9,
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_LONGEST_LABEL = 24


def short(text: object) -> str:
    text = " ".join(str(text).split())
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"


def size_axis(ax: Axes, sizes: Any) -> None:
    """Label the x axis with panel sizes, on a logarithmic scale if they range widely."""
    ax.set_xlabel("Features in the panel")
    if sizes.max() > 15 * sizes.min() > 0:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=[1, 2, 5] if sizes.max() < 500 else [1]))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_locator(NullLocator())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def draw(
    title: str, plot: Callable[..., object], *arguments: Any, size: tuple[float, float] = (4.8, 3.2)
) -> Markup:
    """Call `plot(axes, *arguments)` and return the figure. `title` is for screen readers."""
    text = StringIO()
    with style.context(["default", _STYLE, {"svg.hashsalt": title}]), warnings.catch_warnings():
        # The browser draws the text, in its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=size)
        plot(figure.subplots(), *arguments)
        figure.savefig(text, format="svg", bbox_inches="tight", metadata=_NO_METADATA)
    svg = text.getvalue()
    svg = svg[svg.index("<svg") :].replace(
        "<svg", f'<svg role="img" aria-label="{escape(title)}"', 1
    )
    # Matplotlib numbers its groups alike in every figure, and a page may use an id only once.
    return Markup(re.sub(r'<g id="(?!size-)[^"]*"', "<g", svg))
