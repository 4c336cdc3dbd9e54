"""The report, in a real browser."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

from featsift import load_result

SCRIPT = "<script>window.attacked = 1</script>"
IMAGE = '"><img src=x onerror="window.attacked = 1">'


@pytest.fixture(scope="module")
def browser():
    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if not path and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def test_page_works_offline_on_a_phone_and_in_print(run, make_cohort, browser):
    table = make_cohort().rename(columns={"g1": SCRIPT}).replace({"well": IMAGE})
    table.to_csv("data.csv", index=False)
    pd.DataFrame({"id": ["g2"], "symbol": ["TP53"], "description": [SCRIPT]}).to_csv(
        "genes.csv", index=False
    )
    run(
        "select data.csv --target status --method anova --size 3 --model linear "
        "--annotation genes.csv --out o"
    )
    record, report = load_result("o"), Path("o/report.html").resolve()
    page = browser.new_page(viewport={"width": 375, "height": 700}, offline=True)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(report.as_uri())

    assert page.inner_text("#verdict") == record["evaluation"]["verdict"]
    assert SCRIPT in page.inner_text("#panel")
    assert "g2 (TP53)" in page.inner_text("#panel")
    assert IMAGE in page.inner_text("#confusion")
    assert f"{abs(record['model']['intercepts'][0]):.9g}" in page.inner_text("#coefficients")
    assert page.evaluate("window.attacked") is None
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

    assert page.inner_text(".subset:visible h3") == "3 features (chosen)"
    page.click(".picker button[value='1']")
    assert page.inner_text(".subset:visible p:last-child").strip() == SCRIPT
    page.click("#size-2")
    assert page.inner_text(".subset:visible h3") == "2 features"
    page.focus(".picker button[value='2']")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.inner_text(".subset:visible h3") == "3 features (chosen)"

    page.emulate_media(media="print")
    assert page.is_visible(".print-only")
    assert not page.is_visible(".picker")
    assert not errors
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]


@pytest.mark.parametrize(
    ("options", "figure"),
    [
        ("lmsss --set n_evaluations=1000", "Score and frequency"),
        ("psefs --set n_evaluations=500", "Convergence"),
        ("ivwfr --set n_estimators=5", "Importance interval"),
    ],
)
def test_each_method_shows_its_own_figure(run, make_cohort, options, figure):
    make_cohort().to_csv("data.csv", index=False)
    run(f"select data.csv --target status --no-evaluate --out o --method {options}")
    assert f'aria-label="{figure}"' in Path("o/report.html").read_text(encoding="utf-8")


def test_control_characters_stay_text_everywhere(run, make_cohort):
    name, label = "g1\x1b[31m\x07\u202e", "ill\x1b]0;title\x07"
    table = make_cohort(30).rename(columns={"g1": name}).replace({"ill": label})
    table.to_csv("data.csv", index=False)
    table.assign(g2=table["g2"] + 0.1, patient=table["patient"] + "\x1b").to_csv(
        "new.csv", index=False
    )
    texts = [
        run("select data.csv --target status --method anova --size 2 --out o"),
        run("predict o new.csv"),
    ]
    files = [path for kind in ("html", "svg", "txt") for path in Path("o").rglob(f"*.{kind}")]
    texts += [path.read_text(encoding="utf-8") for path in files]
    assert r"g1\x1b[31m\x07\u202e" in texts[0]
    assert not any(set(text) & set("\x1b\x07\u202e") for text in texts)


def test_overwriting_leaves_no_file_of_the_earlier_result(run, make_cohort):
    make_cohort(30).to_csv("data.csv", index=False)
    line = "select data.csv --target status --method anova --size 2 --out o"
    run(line)
    names = {path.name for path in Path("o/report-figures").iterdir()}
    assert {"roc.svg", "roc.png", "features.svg", "features.png"} <= names
    run(f"{line} --no-evaluate --overwrite")
    assert not [*Path("o").rglob("roc.*"), *Path("o").glob("held_out.csv")]


def test_regression_with_a_huge_panel_stays_small(run, make_cohort):
    make_cohort(20, n_features=3000).drop(columns="status").to_csv("data.csv", index=False)
    run("select data.csv --target g0 --method anova --size 2500 --model linear --out o")
    page = Path("o/report.html").read_text(encoding="utf-8")
    assert 'aria-label="Predicted against observed"' in page
    assert len(page) < 300_000
