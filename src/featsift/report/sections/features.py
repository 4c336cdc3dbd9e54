"""The chosen features in each sample."""

import numpy as np

from featsift.data.dataset import Dataset
from featsift.data.standardise import Standardiser
from featsift.report.charts import INK, Axis, Chart, Figure, evenly
from featsift.report.section import Section
from featsift.result.schema import Findings
from featsift.runtime.arrays import best_first

_MOST_ROWS, _MOST_SAMPLES = 30, 400
# The colours of z-scores from -2.5 to 2.5.
_SHADES = np.array(
    [[5, 48, 97], [67, 147, 195], [247, 247, 247], [214, 96, 77], [103, 0, 31]], dtype=np.uint8
)
_SHADED = np.linspace(-2.5, 2.5, len(_SHADES))


def section(result: Findings) -> Section | None:
    panel = result.training_data()
    if panel is None or not panel.n_features:
        return None
    return Section("features.html", figures=[_heat_map(result, panel)])


def _heat_map(result: Findings, panel: Dataset) -> Figure:
    outcome = panel.outcome
    strengths = {row.feature: abs(row.effect) for row in result.panel}
    shown = best_first(np.array([strengths.get(name, 0) for name in panel.names]))[:_MOST_ROWS]
    key = outcome.values if outcome.values.ndim == 1 else outcome.responses[:, 0]
    rows = np.argsort(key, kind="stable")[evenly(panel.n_rows, _MOST_SAMPLES)]
    scaler = Standardiser.fit(panel, shown)
    values = scaler.transform(panel.take_rows(rows)).T[:_MOST_ROWS]
    names = [
        result.label(panel.names[column])
        + ("" if level < 0 else f" = {panel.levels[column][level]}")
        for column, level in zip(shown[scaler.owners], scaler.levels, strict=True)
    ]
    # Features that are high in the same samples come together.
    highs = np.maximum(values, 0)
    order = np.argsort(highs @ np.arange(len(rows)) / (highs.sum(axis=1) + 1e-9))
    codes, starts, counts = np.unique(outcome.strata[rows], return_index=True, return_counts=True)
    if outcome.classes is None:
        ticks, starts = evenly(len(rows), 5), starts[:1]
        labels = [f"{value:.3g}" for value in key[rows][ticks]]
        x = Axis("Samples, by outcome", (0, len(rows)), ticks=ticks + 0.5, names=labels)
    else:
        labels = list(map(str, outcome.classes[codes]))
        x = Axis("Samples, by class", (0, len(rows)), ticks=starts + counts / 2, names=labels)
    chart = Chart(x, Axis.of_rows([names[row] for row in order]), size=(480, 18 * len(order)))
    channels = [np.interp(values[order], _SHADED, channel) for channel in _SHADES.T]
    chart.cells(np.stack(channels, axis=-1).astype(np.uint8))
    for start in starts[1:]:
        chart.rule(x=start, colour=INK, dash=0)
    for score, shade in zip(_SHADED, _SHADES, strict=True):
        chart.key(f"z = {score:g}", f"#{shade.tobytes().hex()}")
    caption = (
        "The features were chosen on these samples, so the contrast is sharper than new samples "
        "will show."
    )
    return Figure("heat-map", "The panel's values", chart, caption=caption)
