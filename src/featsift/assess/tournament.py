"""Several methods on several data sets, with the same splits for all."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any

import joblib
import numpy as np
import pandas as pd

from featsift.assess.comparison import KEYS, Comparison
from featsift.assess.holdout import MIN_FITS, check_repeats, outer_folds
from featsift.assess.indicators import front_indicators
from featsift.assess.models import check_model
from featsift.assess.selecting import check_selector
from featsift.assess.tasks import Record, Unit, fingerprint, run_tasks
from featsift.assess.trial import Protocol, run_trial
from featsift.data.checks import check_dataset
from featsift.data.dataset import Dataset, Task
from featsift.data.folds import Fold, make_holdout
from featsift.errors import InputError, notify
from featsift.methods import make_selector
from featsift.objectives.measures import MEASURES
from featsift.runtime.seeds import Seed, draw_seed, make_rng
from featsift.runtime.threads import use_threads

Key = tuple[str, str, int]

# Only guesses, by which a long comparison on small tables gets processes, and any other threads.
_SECONDS_PER_TRIAL, _CELLS_THAT_FILL_CORES = 0.5, 5_000_000


def compare(
    methods: Sequence[Any] | Mapping[str, Any],
    data: Any,
    y: Any = None,
    *,
    groups: Any = None,
    task: Task = "auto",
    model: Any = "auto",
    n_folds: int = 5,
    n_repeats: int | None = None,
    test_share: float | None = None,
    sizes: Sequence[int] | Mapping[tuple[str, int], Sequence[int]] = (),
    fronts: bool = True,
    front_scoring: str | None = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
    checkpoint: str | PathLike[str] | None = None,
    scheduler: str | None = None,
) -> Comparison:
    """Run every method on the same splits of every data set, and test which differ.

    A method that fails on a data set is listed in `failures`, and the rest go on. The parameters
    that are not described here are those of `evaluate`.

    Parameters
    ----------
    methods : list or dict
        Method names such as "lmsss", or any scikit-learn selectors. A dict gives their labels.
    data : dict, or X
        Data sets by name, each `(X, y)` or `(X, y, groups)`. Or one X, with `y` and `groups`.
    test_share : float, optional
        Use `n_repeats` random splits that each hold out this share, in place of folds.
    sizes : list of int or dict, optional
        Also judge each method's subsets of at most these sizes. To match the sizes that another
        method chose, give a list for each `(data set, split)`.
    fronts : bool, default=True
        Score each front's subsets with five nearest neighbours, for hypervolume, IGD and MCE.
    front_scoring : str, optional
        The neighbours' measure: by default balanced accuracy or R². The papers use "accuracy".
    """
    selectors = _name_selectors(methods)
    check_repeats(n_folds, n_repeats)
    if test_share is not None and not 0 < test_share < 1:
        raise InputError(f"test_share is {test_share}. Pass a number between 0 and 1.")
    if front_scoring is not None and front_scoring not in MEASURES:
        raise InputError(f"front_scoring is {front_scoring!r}. Choose from {', '.join(MEASURES)}.")
    seed = draw_seed(make_rng(random_state))
    tasks: dict[Key, Unit] = {}
    records: dict[Key, Record] = {}
    shapes = {}
    for name, given in _name_datasets(data, y, groups).items():
        try:
            dataset = check_dataset(*given[:2], groups=(*given, None, None)[2], task=task)
            check_model(model, dataset)
            splits = _make_splits(dataset, n_folds, n_repeats, test_share, seed)
        except ValueError as error:
            records |= {(name, method, 0): {"failure": str(error)} for method in selectors}
            continue
        share = np.mean([len(test) for _, test in splits]) / dataset.n_rows
        shapes[name] = dataset.n_rows, dataset.n_features, dataset.task, share
        # Each trial has its own key, so adding a method or a repeat reuses all the others.
        identity = fingerprint(dataset) if checkpoint else name
        for split, fold in enumerate(splits):
            own_sizes = sizes[name, split] if isinstance(sizes, Mapping) else sizes
            protocol = Protocol(model, list(map(int, own_sizes)), front_scoring, fronts)
            for method, selector in selectors.items():
                arguments = fold, selector, protocol, (seed + split) % 2**31
                key = joblib.hash((identity, method, arguments if checkpoint else split))
                tasks[name, method, split] = Unit(key, run_trial, dataset, arguments)
    with use_threads(n_jobs):
        finished = run_tasks(
            list(tasks.values()),
            stage="Comparing",
            seconds_each=_SECONDS_PER_TRIAL,
            fills_cores=all(
                rows * width >= _CELLS_THAT_FILL_CORES for rows, width, *_ in shapes.values()
            ),
            checkpoint=checkpoint,
            scheduler=scheduler,
        )
    datasets = pd.DataFrame.from_dict(
        shapes, orient="index", columns=["samples", "features", "task", "test_share"]
    )
    return _collect(
        records | dict(zip(tasks, finished, strict=True)), datasets.rename_axis("dataset")
    )


def _name_selectors(methods: Sequence[Any] | Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(methods, str) or not len(methods):
        raise InputError(f"methods is {methods!r}. Pass a list, such as ['auto', 'lmsss'].")
    if not isinstance(methods, Mapping):
        names = [method if isinstance(method, str) else type(method).__name__ for method in methods]
        seen: Counter[str] = Counter()
        for place, name in enumerate(names):
            seen[name] += 1
            names[place] = name if seen[name] == 1 else f"{name} {seen[name]}"
        methods = dict(zip(names, methods, strict=True))
    selectors = {
        str(name): make_selector(method) if isinstance(method, str) else method
        for name, method in methods.items()
    }
    for selector in selectors.values():
        check_selector(selector)
    return selectors


def _name_datasets(data: Any, y: Any, groups: Any) -> dict[str, tuple[Any, ...]]:
    if not isinstance(data, Mapping):
        return {"data": data if isinstance(data, tuple) else (data, y, groups)}
    if y is not None or groups is not None:
        raise InputError("With several data sets, give each as (X, y) or (X, y, groups).")
    return {str(k): given if isinstance(given, tuple) else (given,) for k, given in data.items()}


def _make_splits(
    data: Dataset, n_folds: int, n_repeats: int | None, test_share: float | None, seed: int
) -> list[Fold]:
    rng = np.random.default_rng(seed)
    if test_share is None:
        return [fold for folds in outer_folds(data, n_folds, n_repeats, rng) for fold in folds]
    return [make_holdout(data, test_share, rng) for _ in range(n_repeats or MIN_FITS)]


def _collect(records: dict[Key, Record], datasets: pd.DataFrame) -> Comparison:
    failed = [(*key, record["failure"]) for key, record in records.items() if "failure" in record]
    failures = pd.DataFrame(failed, columns=[*KEYS, "failure"])
    good = {key: record for key, record in records.items() if "failure" not in record}
    if not good:
        raise InputError(f"Nothing could be compared. {failed[0][3] if failed else 'Pass data.'}")
    for (name, method), rows in failures.groupby(KEYS[:2], sort=False):
        notify(f"{method} failed on {name}: {rows['failure'].iloc[0]}")
    with_fronts = defaultdict(list)
    for (name, _, split), record in good.items():
        if record["front"]:
            with_fronts[name, split].append(record)
    for (name, _), rivals in with_fronts.items():
        indicators = front_indicators([r["front"] for r in rivals], datasets.at[name, "features"])
        for record, found in zip(rivals, indicators, strict=True):
            record["measures"] |= found

    def tidy(rows_of: Callable[[Record], list[Record]]) -> pd.DataFrame:
        labelled = ((dict(zip(KEYS, key, strict=True)), record) for key, record in good.items())
        return pd.DataFrame([keys | row for keys, record in labelled for row in rows_of(record)])

    return Comparison(
        runs=tidy(lambda record: [record["measures"]]),
        curves=tidy(lambda record: record["curve"]),
        fronts=tidy(lambda record: pd.DataFrame(record["front"]).to_dict(orient="records")),
        failures=failures,
        subsets={key: np.array(record["chosen"], dtype=np.intp) for key, record in good.items()},
        datasets=datasets,
    )
