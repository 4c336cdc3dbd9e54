"""Shapes as PNG, for print."""

from io import BytesIO
from math import ceil

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from featsift.report.charts.shapes import Areas, Cells, Dots, Label, Lines, Shape, font
from featsift.runtime.arrays import Floats

# Pixels for each CSS pixel, of which an inch has 96. At this fineness edges need no smoothing.
SCALE = 4


def as_png(shapes: list[Shape], size: tuple[int, int]) -> bytes:
    image = Image.new("RGB", (ceil(size[0] * SCALE), ceil(size[1] * SCALE)), "white")
    for shape in shapes:
        _draw(image, shape, shape.points * SCALE)
    file = BytesIO()
    image.save(file, "png", compress_level=1, dpi=(96 * SCALE, 96 * SCALE))
    return file.getvalue()


def _draw(image: Image.Image, shape: Shape, points: Floats) -> None:
    pen = ImageDraw.Draw(image, "RGBA")
    match shape:
        case Lines(_, colour, width, dash):
            for line in points:
                for piece in _dashes(line, dash * SCALE) if dash else [line]:
                    pen.line(piece.ravel().tolist(), colour, ceil(width * SCALE))
        case Areas(_, colour, opacity):
            for area in points:
                pen.polygon(area.ravel().tolist(), _tint(colour, opacity))
        case Dots(_, colour, radius, opacity, hollow):
            style = (
                (None, colour, ceil(1.5 * SCALE)) if hollow else (_tint(colour, opacity), None, 0)
            )
            for centre in points.tolist():
                pen.circle(centre, (radius + 0.75 * hollow) * SCALE, *style)
        case Label():
            _write(image, shape, *points[0])
        case Cells(_, colours):
            (left, top), (right, bottom) = points.round().astype(int).tolist()
            size = right - left, bottom - top
            image.paste(
                Image.fromarray(colours).resize(size, Image.Resampling.NEAREST), (left, top)
            )


def _tint(colour: str, opacity: float) -> tuple[int, ...]:
    return (*ImageColor.getrgb(colour), round(255 * opacity))


def _dashes(line: Floats, length: float) -> Floats:
    along = np.concatenate([[0], np.hypot(*np.diff(line, axis=0).T).cumsum()])
    stops = np.arange(0, along[-1], 2 * length)[:, None] + [0, length / 2, length]
    return np.stack([np.interp(stops, along, line[:, axis]) for axis in (0, 1)], axis=-1)


def _write(image: Image.Image, label: Label, x: float, y: float) -> None:
    size = label.size * SCALE
    length = font(size).getlength(label.text)
    mask = Image.new("L", (ceil(length) + 2, ceil(1.5 * size)))
    ImageDraw.Draw(mask).text((0, 1.1 * size), label.text, 255, font(size), anchor="ls")
    before = {"start": 0, "middle": length / 2, "end": length}[label.anchor]
    if label.turned:
        mask = mask.transpose(Image.Transpose.ROTATE_90)
        corner = x - 0.75 * size, y + before - length
    else:
        corner = x - before, y - 0.75 * size
    image.paste(label.colour, (round(corner[0]), round(corner[1])), mask)
