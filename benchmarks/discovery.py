"""False discoveries and power of FDRSelector and associations, where the truth is known.

Each world is up to 2,000 columns of a real table, or of a simulated chain, and an outcome that is
made from some of them. A feature that correlates with a true one at 0.8 counts as that one, once.
"""

import time
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import make_parser, seconds, show_target
from scipy.stats import norm, rankdata
from sklearn.preprocessing import scale

from featsift import FDRSelector, Notice, associations

# None of these was looked at while the sampler was tuned.
TABLES = "arcene,tumors11,surv_gse3143,surv_gse50081,reg_gdsc_mek,cls_cirrhosis,riboflavin"
N_COLUMNS, MOST_ROWS, SAME = 2_000, 300, 0.8


class World(NamedTuple):
    X: Any
    y: Any
    true: Any
    groups: Any = None
    batch: Any = None


@cache
def table(folder: Path, name: str) -> np.ndarray:
    X = np.load(folder / f"{name}.npz")["X"][:MOST_ROWS].astype(float)
    X = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
    return X[:, (np.median(X, axis=0) != X).mean(axis=0) > 0.05]


def columns(folder: Path, name: str, rng: np.random.Generator) -> np.ndarray:
    if name != "chain":
        X = table(folder, name)
        return X[:, rng.permutation(X.shape[1])[:N_COLUMNS]]
    X = rng.normal(size=(MOST_ROWS, N_COLUMNS))
    for place in range(1, N_COLUMNS):
        X[:, place] = 0.5 * X[:, place - 1] + np.sqrt(0.75) * X[:, place]
    return X


def signal(
    X: np.ndarray, n_true: int, rng: np.random.Generator, shape: Callable[..., Any] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """A sum of normal scores, or of a `shape` of them and the values, and the columns in it."""
    true = rng.choice(X.shape[1], n_true, replace=False)
    scores = norm.ppf(rankdata(X[:, true], axis=0) / (len(X) + 1))
    terms = scale(shape(scores, X[:, true])) if shape else scores
    weights = rng.uniform(0.7, 1.3, n_true) * rng.choice([-1, 1], n_true)
    return scale(terms @ weights), true


def censored(risks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    times, ends = rng.exponential(np.exp(-risks)), rng.exponential(2, len(risks))
    return np.rec.fromarrays([times < ends, np.minimum(times, ends)], names="event,time")


def curves(scores: np.ndarray, values: np.ndarray) -> np.ndarray:
    bent = np.square(scores[:, 2:4]), np.maximum(scores[:, 4:6], 0), np.sin(1.5 * scores[:, 6:])
    return np.column_stack([np.exp(scores[:, :2] / 2), *bent])


def make_world(X: np.ndarray, kind: str, rng: np.random.Generator, has_signal: bool) -> World:
    n_rows = {"40 rows": 40, "pairs": len(X) // 2 * 2}.get(kind, len(X))
    X, noise = X[rng.permutation(len(X))[:n_rows]], rng.normal(size=n_rows)
    X = X[:, X.std(axis=0) > 0]
    shape = {"curved": curves, "as measured": lambda scores, values: values}.get(kind)
    n_true = {"30 weak": 30, "40 rows": 2, "pairs": 3, "batches": 4}.get(kind, 8)
    total, true = signal(X, n_true, rng, shape)
    total, true, spread = total * has_signal, true[: n_true * has_signal], X.std(axis=0)
    if kind == "two classes":
        return World(X, total + 0.3 * noise > 0, true)
    if kind == "rare class":
        return World(X, rankdata(total + 0.3 * noise) > 0.88 * n_rows, true)
    if kind == "three classes":
        other, more = signal(X, 4, rng)
        first, true = signal(X, 4, rng)
        sums = np.c_[first, other, np.zeros(n_rows)] * has_signal
        y = (sums + 0.3 * rng.gumbel(size=sums.shape)).argmax(axis=1)
        return World(X, y, np.append(true, more)[: 8 * has_signal])
    if kind == "survival":
        return World(X, censored(2 * total, rng), true)
    if kind in {"replicates", "unnamed replicates"}:
        groups = np.arange(n_rows).repeat(rng.integers(2, 4, n_rows))
        copies = X[groups] + 0.2 * spread * rng.normal(size=(len(groups), X.shape[1]))
        y = (total + 0.55 * noise)[groups]
        return World(copies, y, true, groups if kind == "replicates" else None)
    if kind == "pairs":
        groups, latent = np.arange(n_rows) // 2, total + 0.5 * noise
        y = latent > latent.reshape(-1, 2).mean(axis=1)[groups]
        return World(X + spread * rng.normal(size=X.shape)[groups], y, true, groups)
    if kind == "batches":
        batch = rng.integers(3, size=n_rows)
        shifted = X + spread * rng.normal(size=(3, X.shape[1]))[batch]
        return World(shifted, total + 0.55 * noise + batch, true, batch=batch)
    return World(X, total + 0.55 * noise, true)


KINDS = (
    "straight", "as measured", "curved", "two classes", "rare class", "three classes", "survival",
    "30 weak", "40 rows", "replicates", "unnamed replicates", "pairs", "batches",
)  # fmt: skip


def find(world: World, seed: int) -> np.ndarray:
    selector = FDRSelector(random_state=seed)
    return selector.fit(world.X, world.y, world.groups, world.batch).get_support(indices=True)


def trial(folder: Path, name: str, kind: str, seed: int) -> dict[str, Any]:
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    X = columns(folder, name, rng)
    world, null = make_world(X, kind, rng, True), make_world(X, kind, rng, False)
    start = time.process_time()
    found = find(world, seed)
    used = time.process_time() - start
    values = pd.DataFrame(world.X[:, np.append(found, world.true)])
    if (sets := world.groups if kind == "pairs" else world.batch) is not None:
        values -= values.groupby(sets).transform("mean")
    is_same = np.abs(values.corr().to_numpy()[: len(found), len(found) :]) >= SAME
    n_false, n_true = (~is_same.any(axis=1)).sum(), is_same.any(axis=0).sum()
    return {
        "table": name,
        "kind": kind,
        "false share": n_false / max(n_false + n_true, 1),
        "power": n_true / len(world.true),
        "false alarms": len(find(null, seed)) > 0,
        "any q < 0.05": (associations(null.X, null.y, null.groups, null.batch).q < 0.05).any(),
        "CPU s": used,
    }


def time_associations() -> None:
    rng = np.random.default_rng(0)
    X, noise = rng.standard_normal((200, 500_000), np.float32), rng.normal(size=200)
    outcomes = {"classes": noise > 0, "measurement": noise, "survival": censored(0 * noise, rng)}
    for kind, y in outcomes.items():
        associations(X[:, :5_000], y)
        used = seconds(lambda y=y: associations(X, y))
        show_target(f"associations, 200 x 500,000, {kind}", f"{used:.2f} s", "3 s", used < 3)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--tables", default=f"chain,{TABLES}")
    parser.add_argument("--kinds", default=",".join(KINDS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--speed", action="store_true", help="only time associations")
    args = parser.parse_args()
    warnings.simplefilter("ignore", Notice)
    if args.speed:
        return time_associations()
    runs = pd.DataFrame(
        trial(args.data, name, kind, 1_000 * place + seed)
        for place, name in enumerate(args.tables.split(","))
        for kind in args.kinds.split(",")
        for seed in range(args.seeds)
    )
    for key in ("kind", "table"):
        print(runs.groupby(key, sort=False).mean(numeric_only=True).round(3), "\n")
    for name, most in (("false share", 0.1), ("false alarms", 0.12), ("any q < 0.05", 0.07)):
        show_target(name, f"{runs[name].mean():.3f}", f"at most {most}", runs[name].mean() <= most)


if __name__ == "__main__":
    main()
