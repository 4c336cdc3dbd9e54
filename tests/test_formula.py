"""The formula, as the page prints it, gives what `predict` gives."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

from featsift import select
from featsift.report.page import render_report

pytestmark = pytest.mark.filterwarnings("ignore::featsift.errors.Notice")
N_ROWS = 70
FUNCTIONS = {"clip": np.clip, "max": np.maximum, "log2": np.log2, "exp": np.exp}


def printed(result):
    page = render_report(result).replace("<wbr>", "")
    page = page[page.index('id="model"') :]

    def texts(tag, part):
        found = re.findall(rf"<{tag}\b[^>]*>(.*?)</{tag}>", part, flags=re.DOTALL)
        return [unescape(re.sub("<.*?>", "", one)) for one in found]

    table = page[page.index('id="coefficients"') : page.index("</table>")]
    rows = [texts("t[hd]", row) for row in table.split("<tr>")[2:]]
    first = unescape(" ".join(re.findall(r'<p class="measuring">(.*?)</p>', page)))
    return first, rows, texts("dd", page[: page.index("</dl>")])


def compute(text, **values):
    return eval(text.replace("^", "**"), FUNCTIONS | values)


def sums(rows, samples):
    total = np.array(rows[0][3:], dtype=float)
    for feature, term, if_missing, *weights in rows[1:]:
        x = samples[feature]
        level = re.fullmatch("1 if (.*), else 0", term)
        own = x == level[1] if level else compute(term, x=x)
        total = total + np.outer(
            np.where(x.isna(), float(if_missing), own), np.array(weights, float)
        )
    return total


def messy_table(seed):
    """Skew, a wild cell, blanks of both kinds, and text."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(3, N_ROWS))
    table = pd.DataFrame(rng.lognormal(size=(N_ROWS, 6)), columns=list("abcdef"))
    table["a"], table["b"] = np.exp(2 * hidden[0]), hidden[1]
    table["c"] = np.where(hidden[2] > 0, rng.normal(20, 1, N_ROWS), np.nan)
    table["kind"] = rng.choice(["x", "y", "z"], N_ROWS)
    table.loc[0, "b"], table.loc[1, ["a", "b", "kind"]] = 500, np.nan
    return table, hidden[0] + hidden[1] + 3 * (hidden[2] > 0) + (table["kind"] == "x").to_numpy()


def fit(table, y, **options):
    defaults = {"model": "linear", "prepare": "log,clip,blanks", "keep": ["a", "b", "c", "kind"]}
    return select(table, y, evaluate=False, **defaults | options)


@pytest.mark.parametrize("options", [{"positive": "no"}, {"positive": "yes", "threshold": 0.8}])
def test_two_classes(options):
    (table, hidden), new = messy_table(0), messy_table(1)[0]
    result = fit(table, np.where(hidden > 1.2, "yes", "no"), **options)
    _, rows, (probability, rule) = printed(result)
    assert "log2(1 + clip(x" in rows[1][1]
    found = result.predict_cohort(new, ignore_scale=True).predictions
    by_hand = compute(probability, sum=sums(rows, new)[:, 0])
    assert by_hand == pytest.approx(found[f"probability of {options['positive']}"], abs=1e-5)
    is_called = found["prediction"] == options["positive"]
    assert compute(rule, probability=by_hand).tolist() == is_called.tolist()


def test_three_classes():
    (table, hidden), new = messy_table(0), messy_table(1)[0]
    result = fit(table, np.array(["p", "q", "r"])[np.digitize(hidden, [0, 1.5])])
    _, rows, (_, rule) = printed(result)
    powers = np.exp(sums(rows, new))
    by_hand = powers / powers.sum(axis=1, keepdims=True)
    found = result.predict_cohort(new, ignore_scale=True).predictions
    assert by_hand == pytest.approx(found.filter(like="probability").to_numpy(), abs=1e-5)
    winners = (by_hand / np.array(re.findall(r"0\.\d+", rule), float)).argmax(axis=1)
    assert found["prediction"].tolist() == ["pqr"[code] for code in winners]


def test_logged_outcome_and_survival():
    (table, hidden), new = messy_table(0), messy_table(1)[0]
    result = fit(table, np.exp(hidden), prepare="auto,log-outcome")
    _, rows, (prediction,) = printed(result)
    by_hand = compute(prediction, sum=sums(rows, new)[:, 0])
    assert by_hand == pytest.approx(result.predict(new, ignore_scale=True), rel=1e-4, abs=1e-5)

    times = np.random.default_rng(0).exponential(np.exp(-hidden))
    result = fit(table, np.rec.fromarrays([times < 2, times.clip(max=2)]), model="auto")
    by_hand = sums(printed(result)[1], new)[:, 0]
    assert by_hand == pytest.approx(result.predict(new, ignore_scale=True), abs=1e-4)


@pytest.mark.parametrize("prepare", ["log-cpm", "snv,derivative-2"])
def test_steps_that_read_other_columns(prepare):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.poisson(50, (N_ROWS, 40)).cumsum(axis=1) + rng.integers(0, 400, (N_ROWS, 1))
    ).add_prefix("c")
    result = select(
        table, table["c20"] / table["c0"], prepare=prepare, model="linear", evaluate=False
    )
    first, rows, (prediction,) = printed(result)
    if prepare == "log-cpm":
        formula = re.search(r"x is (log2\(.*?\)),", first)[1].replace(",", "")
        x = compute(formula, count=table, total=table.to_numpy().sum(axis=1, keepdims=True))
    else:
        weights = np.array(re.search(r"weights (.*)\. Near", first)[1].split(", "), float)
        assert "over n, not n - 1" in first
        curves = table.loc[:, slice(*re.search(r"from (\w+) to (\w+)", first).groups())]
        snv = curves.sub(curves.mean(axis=1), axis=0).div(curves.std(axis=1, ddof=0), axis=0)
        x = snv.T.rolling(len(weights), center=True).apply(weights.dot, raw=True).ffill().bfill().T
    by_hand = compute(prediction, sum=sums(rows, x)[:, 0])
    assert by_hand == pytest.approx(result.predict(table), rel=1e-4)
