"""Shapes as SVG, whose text stays text that a drawing program can edit."""

from base64 import b64encode
from io import BytesIO

from markupsafe import Markup, escape
from PIL import Image

from featsift.report.charts.shapes import Areas, Cells, Dots, Label, Lines, Shape
from featsift.report.text import printable
from featsift.runtime.arrays import Floats


def as_svg(shapes: list[Shape], size: tuple[int, int], title: str) -> Markup:
    width, height = size
    return Markup(
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" '
        f'aria-label="{escape(printable(title))}" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Arial, Helvetica, sans-serif" '
        f'stroke-linejoin="round">{"".join(map(_element, shapes))}</svg>'
    )


def _element(shape: Shape) -> str:
    match shape:
        case Lines(points, colour, width, dash):
            style = f'stroke-width="{width}"' + f' stroke-dasharray="{dash}"' * bool(dash)
            return f'<path d="{_path(points, "")}" fill="none" stroke="{colour}" {style}/>'
        case Areas(points, colour, opacity):
            return f'<path d="{_path(points, "z")}" fill="{colour}" fill-opacity="{opacity}"/>'
        case Dots(points, colour, radius, opacity, hollow, ids):
            style = f'fill="none" stroke="{colour}"' if hollow else f'fill="{colour}"'
            names = [f' id="{escape(name)}"' for name in ids] or [""] * len(points)
            circles = (
                f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}"{name}/>'
                for (x, y), name in zip(points.tolist(), names, strict=True)
            )
            return f'<g {style} fill-opacity="{opacity}" stroke-width="1.5">{"".join(circles)}</g>'
        case Label(points, text, colour, anchor, size, turned):
            x, y = points[0]
            turn = f' transform="rotate(-90 {x:.1f} {y:.1f})"' * turned
            return (
                f'<text x="{x:.1f}" y="{y + 0.35 * size:.1f}" font-size="{size}" fill="{colour}" '
                f'text-anchor="{anchor}"{turn}>{escape(printable(text))}</text>'
            )
        case Cells(points, colours):
            (x, y), (width, height), file = points[0], points[1] - points[0], BytesIO()
            # At one pixel a cell, some viewers would blur the cells together.
            pixels = 2 * round(width), 2 * round(height)
            Image.fromarray(colours).resize(pixels, Image.Resampling.NEAREST).save(file, "png")
            return (
                f'<image x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" '
                f'href="data:image/png;base64,{b64encode(file.getvalue()).decode()}"/>'
            )


def _path(pieces: Floats, end: str) -> str:
    form = "M" + " ".join(["%.1f,%.1f"] * pieces.shape[1]) + end
    return (form * len(pieces)) % tuple(pieces.ravel().tolist())
