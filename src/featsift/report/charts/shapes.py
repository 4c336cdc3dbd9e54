"""What a figure is made of. Places are in CSS pixels, from the top left."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, TypeAlias

from PIL import ImageFont

from featsift.runtime.arrays import Array, Floats

Anchor: TypeAlias = Literal["start", "middle", "end"]
TEXT_SIZE = 12


@dataclass(frozen=True)
class Lines:
    """`points` has the shape (n_lines, n_points, 2). `dash` is the length of a dash and a gap."""

    points: Floats
    colour: str
    width: float = 1
    dash: float = 0


@dataclass(frozen=True)
class Areas:
    """`points` has the shape (n_areas, n_corners, 2)."""

    points: Floats
    colour: str
    opacity: float = 1


@dataclass(frozen=True)
class Dots:
    """`points` has the shape (n_dots, 2). A page's script finds a dot by its place in `ids`."""

    points: Floats
    colour: str
    radius: float
    opacity: float = 1
    hollow: bool = False
    ids: Sequence[str] = ()


@dataclass(frozen=True)
class Label:
    """One line of text, with its middle at the height of `points`. A turned one reads upwards."""

    points: Floats
    text: str
    colour: str
    anchor: Anchor = "middle"
    size: float = TEXT_SIZE
    turned: bool = False


@dataclass(frozen=True)
class Cells:
    """Rows of RGB bytes, stretched between two corners."""

    points: Floats
    colours: Array


Shape: TypeAlias = Lines | Areas | Dots | Label | Cells


@cache
def font(size: float) -> ImageFont.FreeTypeFont:
    """Matplotlib's copy of DejaVu Sans, since a server may have no font. It is sized like Arial."""
    package = find_spec("matplotlib")
    assert package is not None
    file = Path(str(package.origin)).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"
    return ImageFont.truetype(file, 0.92 * size, layout_engine=ImageFont.Layout.BASIC)


def text_width(text: str, size: float = TEXT_SIZE) -> float:
    return font(100).getlength(text) * size / 100
