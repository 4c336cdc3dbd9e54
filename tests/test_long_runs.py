"""Stopping, resuming, and running elsewhere."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.feature_selection import SelectKBest, f_classif

from featsift import Notice, compare, evaluate, load_result
from featsift.assess import dispatch
from featsift.data.dataset import Dataset
from featsift.methods import make_selector
from featsift.methods.evolution.problem import Problem

LMSSS = "select data.csv --target status --method lmsss --model linear --out o"
QUICK = {"model": "linear", "details": False, "random_state": 0}


@pytest.fixture
def cohort(run, make_cohort):
    table = make_cohort()
    table.to_csv("data.csv", index=False)
    return table.filter(regex=r"g\d").to_numpy(), table["status"].to_numpy()


def test_time_limit_saves_a_partial_front(run, cohort):
    assert "Partial result" in run(f"{LMSSS} --set n_evaluations=1000000000 --time-limit 0.2")
    record = load_result("o")
    assert (record["partial"], record["evaluation"]) == (True, None)
    assert record["panel"]


def test_ctrl_c_saves_the_best_front_so_far(run, cohort, monkeypatch):
    record = Problem.record

    def press(problem, *arguments, **options):
        if problem.generation == 2 and not options:
            signal.raise_signal(signal.SIGINT)
        record(problem, *arguments, **options)

    monkeypatch.setattr(Problem, "record", press)
    assert "Partial result" in run(f"{LMSSS} --jobs 1", status=130)
    assert load_result("o")["partial"]


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_same_command_goes_on_after_a_kill(run, cohort):
    line = f"{LMSSS} --set n_evaluations=3000 --max-size 3"
    with subprocess.Popen(
        [sys.executable, "-m", "featsift", *line.split(), "--jobs", "1"]
    ) as first:
        while not list(Path("o/.unfinished").glob("*-1.json")) and first.poll() is None:
            time.sleep(0.005)
        first.kill()
    assert "fits were finished" in run(line)
    assert not Path("o/.unfinished").exists()
    assert "fits were finished" not in run(f"{line} --out fresh")
    assert load_result("o")["evaluation"] == load_result("fresh")["evaluation"]


@pytest.mark.filterwarnings("error::featsift.Notice")
def test_changed_data_or_options_never_reuse_folds(cohort):
    X, y = cohort
    options = QUICK | {"n_folds": 2, "n_repeats": 1, "checkpoint": "folds"}
    evaluate(SelectKBest(k=2), X, y, **options)
    evaluate(SelectKBest(k=3), X, y, **options)
    evaluate(SelectKBest(k=2), X + (X[0, 0] == X), y, **options)
    evaluate(SelectKBest(k=2), X, y, **options | {"model": "kernel"})
    evaluate(SelectKBest(k=2), X, y, **options | {"random_state": 1})
    with pytest.warns(Notice, match="2 of 2 fits were finished"):
        expected = evaluate(SelectKBest(k=2), X, y, **options).error
    for path in Path("folds").iterdir():
        path.write_bytes(path.read_bytes()[:20])
    assert evaluate(SelectKBest(k=2), X, y, **options).error == expected


def test_processes_and_turn_taking_give_the_same_result(cohort, monkeypatch):
    def scores():
        return evaluate(make_selector("anova"), *cohort, n_jobs=2, **QUICK).held_out.scores

    expected = scores()
    with parallel_config(backend="loky"):
        assert (scores() == expected).all()
    monkeypatch.setattr(dispatch, "_SPARE_BYTES", 0)
    assert (scores() == expected).all()


def test_dask_cluster_gives_the_same_result_although_a_worker_dies(cohort, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    log, home = tmp_path / "fits.log", os.getpid()

    def score_or_die(X, y):
        if os.getpid() != home:
            with log.open("a") as file:
                file.write("fit\n")
            if len(log.read_text().split()) >= 4:
                try:
                    (tmp_path / "died").touch(exist_ok=False)
                    os._exit(1)
                except FileExistsError:
                    pass
        return f_classif(X, y)

    sent = []
    monkeypatch.setattr(Dataset, "__getstate__", lambda d: sent.append(1) or vars(d), raising=False)
    selector = SelectKBest(score_or_die, k=2)
    with distributed.LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        address = cluster.scheduler_address
        remote = evaluate(selector, *cohort, scheduler=address, **QUICK)
        # Once, or again if the dead worker held the only copy. Never once per fold.
        assert 1 <= len(sent) <= 3
        compared = compare(["anova"], *cohort, n_repeats=1, random_state=0, scheduler=address)
    assert (tmp_path / "died").exists()
    assert np.array_equal(
        remote.held_out.scores, evaluate(selector, *cohort, **QUICK).held_out.scores
    )
    local = compare(["anova"], *cohort, n_repeats=1, random_state=0)
    assert compared.runs.drop(columns="seconds").equals(local.runs.drop(columns="seconds"))
