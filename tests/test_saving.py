"""A finished search is never lost, and a folder never holds two results mixed."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from numba.core.caching import IndexDataCacheFile

from featsift import load_result
from featsift.result.folder import OutputFolder, reserve
from featsift.runtime.files import write_together

SELECT = "select data.csv --target status --method anova --model linear --size 1"
posix = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and file names")


@pytest.fixture(autouse=True)
def data(run, make_cohort):
    make_cohort(24, n_features=3).rename(columns={"g1": "β-actin"}).to_csv("data.csv", index=False)


def claim(path=None):
    return OutputFolder.claim(path, Path("o"), ["a"], overwrite=False)


def test_runs_at_once_get_a_folder_each(run):
    with claim() as first, claim() as second:
        assert (first.path.name, second.path.name) == ("o", "o-2")
        assert "Another run is writing" in run(f"{SELECT} --out o --overwrite", status=1)
    with pytest.raises(ZeroDivisionError), claim():
        raise ZeroDivisionError
    with claim() as third:
        assert third.path.name == "o"
    assert not os.listdir("o")
    assert [reserve(Path("p.csv")).name for _ in range(2)] == ["p.csv", "p-2.csv"]


def test_what_a_killed_save_left_is_removed():
    for name in "old", "new":
        write_together(Path(f"o/.writing-{name}"), {"half": "x"})
    os.utime("o/.writing-old", (0, 0))
    write_together(Path("o"), {"b": "x"})
    assert sorted(os.listdir("o")) == [".writing-new", "b"]
    with claim():
        pass
    assert os.listdir("o") == ["b"]


@pytest.mark.filterwarnings("ignore:.*The result went to")
def test_a_file_that_is_open_elsewhere_mixes_and_loses_nothing(monkeypatch):
    replace = Path.replace

    def refuse(path, target):
        if target == Path("o/c"):
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    def contents(folder):
        return {path.name: path.read_text() for path in Path(folder).iterdir()}

    write_together(Path("o"), old := dict.fromkeys("acd", "old"))
    monkeypatch.setattr(Path, "replace", refuse)
    went_to = OutputFolder(Path("o"), "").save(
        new := dict.fromkeys("abcd", "new"), is_partial=False
    )
    assert (contents("o"), went_to.name, contents(went_to)) == (old, "o-2", new)


def test_the_search_is_saved_if_the_cluster_has_no_workers(run, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("featsift.assess.dispatch._SECONDS_FOR_WORKERS", 0.1)
    loopback = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=0, dashboard_address=None, **loopback) as cluster:
        said = run(f"{SELECT} --out o --scheduler {cluster.scheduler_address}", status=1)
    assert "has no workers" in said
    assert (load_result("o")["partial"], len(load_result("o")["panel"])) == (True, 1)


def test_the_result_is_saved_if_the_page_cannot_be_drawn(run, monkeypatch):
    monkeypatch.setattr("featsift.report.files.render_report", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run(f"{SELECT} --no-evaluate --out o")
    assert load_result("o")["panel"]


@posix
def test_a_closed_pipe_does_not_stop_the_command():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "featsift", "--help"]
    status = subprocess.run(command, stdout=writer, stderr=writer).returncode
    os.close(writer)
    assert status == 0


@posix
def test_an_odd_file_name_loses_nothing_and_excel_sees_utf8(run):
    os.rename("data.csv", name := os.fsdecode(b"caf\xe9.csv"))
    run(f"{SELECT} --no-evaluate --out o".replace("data.csv", name))
    assert load_result("o")["data"]["source"] == r"caf\xe9.csv"
    assert Path("o/features.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert pd.read_csv("o/features.csv")["feature"][0] == "β-actin"


@posix
def test_ctrl_c_while_libraries_load_gives_no_traceback():
    Path("click.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)\n")
    # A test run in the background would hand on that it ignores the signal.
    start = "import signal, runpy; signal.signal(signal.SIGINT, signal.default_int_handler); "
    start += "runpy.run_module('featsift', run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", start], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "Stopped.\n")


def test_a_damaged_or_full_kernel_cache_only_costs_time(tmp_path, monkeypatch):
    source = "from featsift.runtime.kernels import kernel\n@kernel\ndef f(x):\n    return x + 1\n"
    Path("cached_kernel.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("cached_kernel")

    def is_loaded():
        assert importlib.reload(module).f(1) == 2
        return bool(module.f.stats.cache_hits)

    assert (is_loaded(), is_loaded()) == (False, True)
    for pattern in "cached_kernel*.nbi", "cached_kernel*.nbc":
        next(Path(module.f.stats.cache_path).glob(pattern)).write_bytes(b"")
        assert (is_loaded(), is_loaded()) == (False, True)

    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", fail)
    assert module.f(1.5) == 2.5
