import json
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from featsift import InputError, load_result, read_table
from featsift.datasets import demo
from featsift.methods import METHODS
from featsift.report.files import FILES

QUICK = "select data.csv --target status --method anova --size 2 --no-evaluate"


@pytest.fixture(autouse=True)
def table(run, make_cohort):
    table = make_cohort()
    table.to_csv("data.csv", index=False)
    return table


def test_default_run_prints_the_honest_figure_first_and_writes_everything(run, table):
    output = run("select data.csv --target status")
    assert "60 samples, 12 features" in output
    assert "a classification: ill (30), well (30)" in output
    assert output.index("held-out samples with balanced accuracy") < output.index("g1")
    folder = Path("featsift-data")
    names = {"features.csv", "front.csv", "panel.csv", "report.html", "result.json", "methods.txt"}
    assert names <= {path.name for path in folder.iterdir()} <= set(FILES)
    chosen = pd.read_csv(folder / "features.csv").iloc[:, 0].tolist()
    assert {"g1", "g2"} <= set(chosen)
    assert pd.read_csv(folder / "panel.csv").equals(table[["patient", *chosen, "status"]])
    front = pd.read_csv(folder / "front.csv")
    assert front.loc[front["chosen"], "features"].item() == " | ".join(chosen)
    record = load_result(folder)
    assert (record["format_version"], record["partial"]) == (2, False)
    assert record["command"] == "featsift select data.csv --target status"


def test_lmsss_with_options_groups_kept_and_dropped_columns(run, table):
    table.assign(donor=np.arange(60) // 2).to_csv("data.tsv", sep="\t", index=False)
    output = run(
        "select data.tsv --target Status --method lmsss --set n_evaluations=2000 --max-size 3 "
        "--group donor --keep g7 --drop g2,g3 --no-evaluate --out o"
    )
    assert "30 values of donor" in output
    assert "Not evaluated" in output
    chosen = set(pd.read_csv("o/features.csv")["feature"])
    assert {"g1", "g7"} <= chosen
    assert not {"g2", "g3", "donor"} & chosen
    assert load_result("o")["method"]["options"]["n_evaluations"] == 2000


def test_earlier_results_are_never_silently_overwritten(run):
    run(f"{QUICK} --out featsift-data")
    before = Path("featsift-data/result.json").read_bytes()
    assert "--overwrite" in run(f"{QUICK} --out featsift-data", status=1)
    assert "featsift-data-2" in run(QUICK)
    assert Path("featsift-data/result.json").read_bytes() == before
    run(f"{QUICK} --seed 1 --out featsift-data --overwrite")
    assert load_result("featsift-data")["seed"] == 1


def test_full_disk_loses_no_earlier_result(run, monkeypatch):
    run(f"{QUICK} --out o")
    before = {path: path.read_bytes() for path in Path("o").rglob("*.*")}
    calls = iter(range(3))

    def fill_up(_):
        if next(calls, None) is None:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fill_up)
    assert "No space left" in run(f"{QUICK} --size 3 --out o --overwrite", status=1)
    assert {path: path.read_bytes() for path in before} == before
    assert "--overwrite" in run(f"{QUICK} --size 3 --out o", status=1)


def test_read_only_folder_is_refused_before_any_work_and_keeps_its_result(run, monkeypatch):
    run(f"{QUICK} --out o")
    before = {path: path.read_bytes() for path in Path("o").rglob("*.*")}

    def refuse(path, *_, **__):
        raise OSError(30, "Read-only file system", str(path))

    # Permission bits would not stop the root user.
    for name in "open", "mkdir":
        monkeypatch.setattr(f"os.{name}", refuse)
    monkeypatch.setattr("featsift.api.selection.fit_final", pytest.fail)
    for line in f"{QUICK} --size 3 --out o --overwrite", "predict o data.csv":
        assert "Read-only file system" in run(line, status=1).splitlines()[-1]
    assert {path: path.read_bytes() for path in Path("o").rglob("*.*")} == before


def test_running_out_of_memory_gets_one_line(run, monkeypatch):
    monkeypatch.setattr("featsift.api.selection.fit_final", lambda _: np.empty(2**59))
    assert run(QUICK, status=1).splitlines()[-1].startswith("Error: Out of memory.")


def test_leak_is_pointed_out(run, table):
    table.assign(treated=(table["status"] == "ill") * 5).to_csv("data.csv", index=False)
    assert "'treated' gives the outcome exactly, so it may leak" in run(QUICK)


def test_names_stay_text_and_predict_still_finds_them(run, table):
    table.rename(columns={"g1": "=1+1", "g2": "[bold]$x^$"}).to_csv("data.csv", index=False)
    assert "[bold]$x^$" in run(f"{QUICK} --out o")
    for name in ("features", "front", "panel"):
        cells = pd.read_csv(f"o/{name}.csv", header=None, dtype=str).stack()
        assert not cells.str.startswith("=").any()
    assert read_table("o/panel.csv", target="status").feature_names == ["=1+1", "[bold]$x^$"]
    assert "60 with a known outcome" in run("predict o o/panel.csv")
    assert shlex.split(load_result("o")["command"]) == ["featsift", *QUICK.split(), "--out", "o"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target staus", "status"),
        ("--target status --method lmss", "Did you mean 'lmsss'"),
        ("--target status --set speed=9", "has no option 'speed'"),
        ("--target status --positive sick", "no class 'sick'"),
        ("--target status --task regression", "needs numbers"),
        ("--target status --keep g1,g2 --size 1", "always kept"),
        ("--target status --out data.csv/o", "Not a directory"),
    ],
)
def test_mistakes_get_one_line(run, options, message):
    last = run(f"select data.csv {options}", status=1).splitlines()[-1]
    assert last.startswith("Error: ")
    assert message in last


def test_demo_counts_the_real_features(run, monkeypatch):
    monkeypatch.setattr(demo, "demo_tables", partial(demo.demo_tables, n_decoys=50))
    output = run("demo --method anova --size 32 --no-evaluate")
    chosen = pd.read_csv("featsift-demo/features.csv")["feature"]
    n_real = (~chosen.str.startswith("decoy")).sum()
    assert 25 <= n_real <= 30
    assert f"{n_real} of the 32 chosen features are real" in output
    assert "On 419 more tumours" in output


def test_help_lists_every_method_and_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "featsift", "select", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(f"  {name} " in done.stdout for name in METHODS)
    assert "numpy" not in done.stderr


def test_results_from_a_later_version_or_another_program_are_refused(run):
    run(f"{QUICK} --out o")
    path = Path("o/result.json")
    for text, message in (
        (json.dumps(load_result("o") | {"format_version": 3}), "Upgrade featsift"),
        ("[]", "not a featsift result"),
        ('{"format": ', "damaged"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            load_result("o")
