"""Time and peak memory of every method, `evaluate`, `compare` and each reader, on many shapes.

Each case runs in a process of its own, and is added to the log. Cases that the log holds are
skipped. The whole grid takes many hours, so narrow it with the options. Needs a Unix system.
"""

import argparse
import contextlib
import itertools
import json
import multiprocessing
import subprocess
import sys
import tempfile
import time
import warnings
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from scale_summary import summarise
from scale_tables import FORMATS, SELF_LABELLED, SHAPES, TARGETS, Recipe, make_table, write_table

from featsift import InputError, compare, evaluate, read_table, watch
from featsift.methods import METHODS, make_selector

READERS = [f"read-{kind}" for kind in FORMATS]
JOBS = [*(name for name in METHODS if name != "cox"), "evaluate", "compare", *READERS]
FORK = multiprocessing.get_context("fork")


class Case(NamedTuple):
    job: str
    shape: str
    target: str
    gaps: str
    through: str
    cores: int

    @property
    def recipe(self):
        return Recipe(self.shape, self.target, self.gaps)

    @property
    def file_kind(self):
        """The command's methods read the quickest format, so that reading is timed only once."""
        if self.job in READERS:
            return self.job.removeprefix("read-")
        return "mat" if self.through == "command" else None


def python_call(case, source):
    if case.job in READERS:
        return partial(read_table, source, target=None if case.file_kind in SELF_LABELLED else "y")
    options = {"random_state": 0, "n_jobs": case.cores}
    if case.job == "evaluate":
        return partial(evaluate, make_selector("auto"), *source, **options)
    if case.job == "compare":
        return partial(compare, ["auto", "anova"], *source, n_repeats=1, **options)
    return partial(make_selector(case.job, **options).fit, *source)


def run_in_python(case, source, say):
    work = python_call(case, source)
    warnings.showwarning = lambda message, *_, **__: say("notice", str(message))
    say("start", time.time(), psutil.Process().memory_info().rss)
    try:
        with watch(lambda stage, done, total: say("progress", f"{stage} {done / total:.0%}")):
            work()
    except InputError as error:
        say("refused", str(error))


def run_command(case, path, say):
    method = case.job if case.job in METHODS else "anova"
    verb, *options = {
        "evaluate": ["select"],
        "compare": ["compare", "--methods", "auto,anova", "--repeats", "1"],
    }.get(case.job, ["select", "--no-evaluate", "--method", method])
    options += [] if case.file_kind in SELF_LABELLED else ["--target", "y"]
    with tempfile.TemporaryDirectory(dir=path.parent) as out:
        line = [sys.executable, "-m", "featsift", verb, path, *options, "--out", out]
        say("start", time.time(), 0)
        line += ["--jobs", str(case.cores)]
        with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
            errors = [text for text in map(bytes.decode, run.stderr) if not _relay(text, say)]
        if run.returncode:
            say("refused" if errors and errors[-1].startswith("Error") else "failed", *errors[-1:])


def _relay(line, say):
    if is_notice := line.startswith("Note: "):
        say("notice", line.removeprefix("Note: ").strip())
    return is_notice


def resident_bytes(runner, is_command):
    """The working process's memory, plus what its workers do not share with it."""
    with contextlib.suppress(psutil.Error, ValueError):
        main, *workers = [runner] * (not is_command) + runner.children(recursive=True)
        return main.memory_info().rss + sum(one.memory_full_info().uss for one in workers)
    return 0


def measure(case, source, limit):
    """Run one case in a fork, and sample its memory from here."""
    ours, theirs = FORK.Pipe(duplex=False)
    is_command = case.through == "command"

    def work():
        with contextlib.closing(theirs):
            say = lambda *message: theirs.send(message)  # noqa: E731
            (run_command if is_command else run_in_python)(case, source, say)
            say("end", time.time())

    child = FORK.Process(target=work)
    child.start()
    runner, (_, start, peak) = psutil.Process(child.pid), ours.recv()
    # A fork does not count its parent's libraries until it touches them.
    untouched = 0 if is_command else psutil.Process().memory_info().rss - peak
    found, end = {"outcome": "stopped", "said": "", "notices": []}, None
    while end is None and time.time() < start + limit:
        is_alive = child.is_alive()
        peak = max(peak, resident_bytes(runner, is_command))
        time.sleep(0.03)
        while ours.poll():
            kind, *text = ours.recv()
            if kind == "end":
                end = text[0]
            elif kind == "notice":
                found["notices"] += text
            else:
                found["said"] = "".join(text).strip()
                found["outcome"] = "stopped" if kind == "progress" else kind
        if end is None and not is_alive:
            end, found["outcome"] = time.time(), "failed"
    with contextlib.suppress(psutil.Error):
        for process in [*runner.children(recursive=True), runner]:
            process.kill()
    child.join()
    if end and found["outcome"] == "stopped":
        found |= {"outcome": "done", "said": ""}
    return found | {"seconds": (end or time.time()) - start, "mb": (peak + untouched) / 1e6}


def make_cases(args):
    """In an order that makes each table and file once."""
    kinds = list(itertools.product(args.targets, args.gaps))
    cases = []
    for job, shape, through, cores in itertools.product(
        args.run, args.shapes, args.through, args.cores
    ):
        # Shapes with equal rows get the same kind, so that their times can be compared.
        heights = list(dict.fromkeys(one.split("x")[0] for one in [*SHAPES, shape]))
        turn = JOBS.index(job) + heights.index(shape.split("x")[0]) + 3 * (through == "command")
        for kind in [kinds[turn % len(kinds)]] if args.rotate else kinds:
            cases.append(Case(job, shape, *kind, through, cores))
    possible = [c for c in cases if not c.file_kind or c.recipe.fits_in(c.file_kind)]
    return sorted(possible, key=lambda c: (args.shapes.index(c.shape), c.recipe, c.file_kind or ""))


def load_kernels(jobs):
    """Loading them here keeps that out of every case's time, and in its memory."""
    with warnings.catch_warnings(action="ignore"):
        for job in {*jobs, "auto"} & set(METHODS):
            selector = make_selector(job, n_jobs=1)
            if "n_evaluations" in selector.get_params():
                selector.set_params(n_evaluations=1_000)
            selector.fit(*make_table(Recipe("30x20", "2", "no")))
        mostly_zero = np.tile(np.eye(40), 8)
        make_selector("nsga2", n_evaluations=1, n_jobs=1).fit(mostly_zero, np.arange(40) % 2)


def run_cases(cases, args, folder):
    @lru_cache(1)
    def source(recipe, kind):
        if not kind and recipe.shape == "sparse":
            with FORK.Pool(1) as elsewhere:  # Its making would leave this process larger.
                return elsewhere.apply(make_table, [recipe])
        if not kind:
            return make_table(recipe)
        for old in folder.glob("data.*"):
            old.unlink()
        writer = FORK.Process(target=write_table, args=(folder / f"data.{kind}", kind, recipe))
        writer.start()
        writer.join()
        if writer.exitcode:
            sys.exit(f"Could not write the {kind} file of {recipe}.")
        return folder / f"data.{kind}"

    for case in cases:
        found = measure(case, source(case.recipe, case.file_kind), args.limit)
        allowed = case.recipe.allowed_megabytes
        with args.log.open("a") as log:
            print(json.dumps(case._asdict() | found | {"allowed": allowed}), file=log)
        figures = f"{found['seconds']:7.2f} s {found['mb']:5.0f} of {allowed:4.0f} MB"
        said = " | ".join(text[:60] for text in [found["said"], *found["notices"][-1:]] if text)
        print(*case, figures, *["OVER"] * int(found["mb"] > allowed), found["outcome"], said)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", nargs="*", choices=JOBS, default=JOBS, metavar="JOB")
    parser.add_argument("--shapes", nargs="+", default=SHAPES, help="ROWSxFEATURES or sparse")
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--gaps", nargs="+", choices=["no", "yes"], default=["no", "yes"])
    parser.add_argument("--through", nargs="+", choices=["python", "command"], default=["python"])
    parser.add_argument("--cores", nargs="+", type=int, default=[2])
    parser.add_argument("--rotate", action="store_true", help="one target and gaps for each cell")
    parser.add_argument("--limit", type=float, default=300, help="seconds for one case")
    parser.add_argument(
        "--log", type=Path, default=Path(__file__).with_name("results") / "scale.jsonl"
    )
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    args.log.parent.mkdir(exist_ok=True)
    args.log.touch()
    logged = [json.loads(line) for line in args.log.read_text().splitlines()]
    done = {Case(*(row[name] for name in Case._fields)) for row in logged}
    load_kernels(args.run)
    with tempfile.TemporaryDirectory() as folder:
        run_cases([case for case in make_cases(args) if case not in done], args, Path(folder))
    summarise(args.log, JOBS)


if __name__ == "__main__":
    main()
