"""The chart writer: a value stands where its axis says, in the SVG and in the PNG alike."""

from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageColor

from featsift.report.charts import RED, Axis, Chart, Figure
from featsift.report.charts.png import SCALE

SVG = "{http://www.w3.org/2000/svg}"


@pytest.mark.parametrize("log", [False, True])
def test_a_point_stands_at_its_ticks_in_both_formats(log, monkeypatch):
    monkeypatch.setattr("featsift.report.charts.png.SCALE", SCALE)
    chart = Chart(Axis("x", log=log), Axis("y"))
    chart.line([1, 1000 if log else 40], [-3.5, 0.5])
    chart.points(10, -2, RED)
    figure = Figure("one", "One", chart)
    root = ElementTree.fromstring(figure.svg)
    ticks = {text.text: text.attrib for text in root.iter(f"{SVG}text")}
    x, y = (float(root.find(f".//{SVG}circle").get(key)) for key in ("cx", "cy"))
    assert x == float(ticks["10"]["x"])
    assert y == pytest.approx(float(ticks["-2"]["y"]) - 4.2, abs=0.11)
    image = Image.open(BytesIO(figure.png)).convert("RGB")
    assert image.size == (SCALE * int(root.get("width")), SCALE * int(root.get("height")))
    assert image.getpixel((round(x * SCALE), round(y * SCALE))) == ImageColor.getrgb(RED)


@pytest.mark.parametrize("log", [False, True])
def test_ticks_are_round_distinct_and_within_any_range(log):
    rng = np.random.default_rng(0)
    for _ in range(300):
        low = 10 ** rng.uniform(-20, 20) * (1 if log else rng.choice([-1, 0, 1]))
        high = low + (abs(low) or 1) * rng.choice([0, 10 ** rng.uniform(-8, 8)])
        axis = Axis(log=log).fitted(np.array([low, high, np.nan]), 6)
        assert 1 < len(set(axis.names)) == len(axis.ticks) <= 7, (low, high)
        shown = [float(name.replace(",", "")) for name in axis.names]
        assert np.allclose(axis.share(shown), axis.share(axis.ticks), atol=1e-3)
        assert 0 < axis.share(low) <= axis.share(high) < 1


def test_any_text_gives_a_valid_file_and_many_points_a_light_one():
    name = "<b>&\x00\x1b\u202e"
    chart = Chart(Axis(name), Axis.of_rows([name]), title=name)
    chart.points(*np.random.default_rng(0).normal(0, 0.1, (2, 200_000)), label=name)
    svg = Figure("one", name, chart).svg
    texts = [text.text for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]
    assert texts.count(r"<b>&\x00\x1b\u202e") == 4
    assert len(svg) < 500_000
