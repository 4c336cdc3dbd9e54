"""Whether methods really differ, across data sets."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from featsift.runtime.arrays import Floats

LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class RankTests:
    """Tests on one measure.

    Attributes
    ----------
    ranks : Series
        Each method's mean Friedman rank, best first, over the data sets that all of them finished.
    friedman_p : float
        NaN with fewer than three methods or two data sets.
    pairs : DataFrame
        For each `method` and `rival`: its `wins`, `ties` and `losses` over the data sets, and
        `p`, from Wilcoxon's signed-rank test on the data sets' means with Holm's correction.
    conclusion : str
    """

    ranks: pd.Series
    friedman_p: float
    pairs: pd.DataFrame
    conclusion: str


def holm(p_values: Floats) -> Floats:
    """Holm's step-down correction for multiple comparisons."""
    order = np.argsort(p_values)
    scaled = p_values[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]


def rank_tests(
    losses: pd.DataFrame, test_share: pd.Series, baseline: str | None = None
) -> RankTests:
    """`losses` has a column per method and a row per data set and split; lower is better.

    `test_share` gives the share of each data set's rows that one split holds out. With a
    `baseline`, only that method is tested against each other one.
    """
    means = losses.groupby(level="dataset", sort=False).mean().round(12)
    complete = means.dropna()
    ranks = complete.rank(axis=1).mean().sort_values(kind="stable")
    has_order = complete.shape[1] > 2 and len(complete) > 1 and complete.nunique(axis=1).max() > 1
    friedman_p = stats.friedmanchisquare(*complete.to_numpy().T).pvalue if has_order else np.nan
    compared = list(combinations(ranks.index, 2))
    if baseline is not None:
        compared = [(baseline, rival) for rival in ranks.index if rival != baseline]
    rows = []
    for method, rival in compared:
        gains = (losses[rival] - losses[method]).dropna().groupby(level="dataset")
        # Nadeau and Bengio's standard error, as the splits share their training rows.
        overlap = test_share / (1 - test_share)
        noise = (gains.std().fillna(0) * np.sqrt(1 / gains.count() + overlap)).dropna() + 1e-12
        gain = gains.mean().round(12)
        wins, lost = int((gain > noise[gain.index]).sum()), int((gain < -noise[gain.index]).sum())
        p = stats.wilcoxon(gain[gain != 0]).pvalue if gain.any() else 1.0
        rows.append((method, rival, wins, len(gain) - wins - lost, lost, p))
    pairs = pd.DataFrame(rows, columns=["method", "rival", "wins", "ties", "losses", "p"])
    pairs["p"] = holm(pairs["p"].to_numpy(dtype=np.float64))
    return RankTests(ranks, float(friedman_p), pairs, _conclude(ranks, pairs, len(complete)))


def _conclude(ranks: pd.Series, pairs: pd.DataFrame, n_sets: int) -> str:
    if pairs.empty or not n_sets:
        return "No data set has results from two or more methods, and from all. Nothing is tested."
    leaders = ranks.index[ranks == ranks.min()]
    lead = f"Best mean rank: {', '.join(leaders)} ({ranks.min():.2f})."
    # Even winning on every one of n data sets gives a p-value of 2 / 2**n.
    needed = int(np.floor(np.log2(2 * len(pairs) / LEVEL))) + 1
    if n_sets < needed:
        return (
            f"{lead} There are too few data sets for a test to decide: {n_sets}, where "
            f"{len(pairs)} pairwise test(s) need at least {needed}."
        )
    decided = pairs[pairs["p"] < LEVEL]
    found = ", ".join(f"{row.method} and {row.rival}" for row in decided.itertuples()) or "no pair"
    return f"{lead} At the 5% level, corrected for {len(pairs)} test(s), these differ: {found}."
