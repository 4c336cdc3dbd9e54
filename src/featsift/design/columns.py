"""What a column of labels is to the study: a batch, a confounder, or the outcome over again."""

import re
from enum import Enum, auto

import numpy as np
import pandas as pd
from scipy.special import fdtrc
from scipy.stats import false_discovery_control

from featsift.data.outcomes import Outcome
from featsift.design.batches import demean
from featsift.design.profiles import outcome_basis, residuals, span
from featsift.runtime.arrays import Array, Floats, Indices, unit_columns

_BATCH = re.compile(
    r"((\w+ )*(batch|plate|cohort|flow ?cell)"
    r"|((study|clinical|recruitment|collection|source|seq|sequencing|ms|scan) )?"
    r"(site|cent(er|re)|study|data ?set|hospital|clinic|institution|lab|laboratory|country|run|lane"
    r"|chip|slide|platform|instrument|scanner|operator))( ?(id|no|nr|number|name|code))?"
)
# Such a column divides the outcome by biology, so that features differ by it is no surprise.
_SUBTYPE = re.compile(
    r"type|class|stage|grade|histolog|diagnos|disease|tissue|source name|title|description|severity"
)
_REPLICATE = re.compile(
    r"(?i)[ _.-]*(rep(licate)?|tech|visit|[rvt]|(?<=[_. -]))[ _.-]?(\d\d?|[a-f])$"
)
# A column that agrees with one of two equal classes in 17 samples of 20 explains a half.
NEARLY_DECIDES = 0.5
_SHIFTED_SHARE, _FEWEST_SHIFTED = 0.02, 3
_MOST_LEVELS = 200


class Role(Enum):
    NONE = auto()
    BATCH = auto()
    CONFOUNDER = auto()
    RESTATEMENT = auto()
    MARKER = auto()


def words(name: str) -> str:
    """`seqBatch_ID` as `seq batch id`."""
    return " ".join(re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)).strip().casefold()


def is_named_batch(name: str) -> bool:
    return _BATCH.fullmatch(words(name)) is not None


def find_named_batches(names: Array) -> list[int]:
    # Ending in a digit rules out most of a million names at little cost.
    return [at for at, name in enumerate(names) if name[-1:] > "9" and is_named_batch(name)]


def is_continuous(column: pd.Series) -> bool:
    if column.dtype.kind != "f":
        return False
    most = len(column) / 3 if is_named_batch(str(column.name)) else min(len(column) / 3, 10)
    return column.nunique() > most


def is_counter(column: pd.Series) -> bool:
    return column.dtype.kind == "f" and column.is_unique and not (column % 1).any()


def number_levels(column: pd.Series) -> Indices:
    """Missing cells are a level of their own, and a measurement is cut into quarters."""
    if is_continuous(column):
        column = np.ceil(4 * column.rank(pct=True))
    return pd.factorize(column, use_na_sentinel=False)[0]


def share_decided(levels: Indices, outcome: Outcome) -> float:
    """The share of the outcome's variance that the levels explain, beyond chance."""
    responses = outcome.responses - outcome.responses.mean(axis=0)
    within = demean(responses, levels)
    left = np.square(within).sum() / max(len(levels) - levels.max() - 1, 1)
    return float(1 - left * (len(levels) - 1) / np.square(responses).sum())


def role_of(column: pd.Series, outcome: Outcome, profiles: Floats) -> Role:
    levels, name = number_levels(column), str(column.name)
    if not 0 < levels.max() < min(len(levels) / 2, _MOST_LEVELS):
        return Role.NONE
    if is_named_batch(name) and not is_continuous(column):
        return Role.BATCH
    if outcome.n_classes and (pd.Series(levels).groupby(outcome.values).nunique() == 1).all():
        return Role.RESTATEMENT
    if share_decided(levels, outcome) < NEARLY_DECIDES:
        return Role.NONE
    # A subtype is often left empty in all the other classes.
    known = np.flatnonzero(column.notna())
    is_nested = _is_nested(levels[known], outcome.take(known))
    if is_nested and _SUBTYPE.search(words(name)):
        return Role.RESTATEMENT
    if _shifts_many(levels, outcome, profiles):
        return Role.CONFOUNDER
    return Role.RESTATEMENT if is_nested else Role.MARKER


def _is_nested(levels: Indices, outcome: Outcome) -> bool:
    """Whether each level lies within one class, or has a range of the outcome to itself."""
    ends = (
        pd.Series(outcome.for_search().values)
        .groupby(levels)
        .agg(["min", "max"])
        .sort_values("min")
    )
    low, high = ends.to_numpy().T
    return bool((low == high).all() if outcome.n_classes else (low[1:] >= high[:-1]).all())


def _shifts_many(levels: Indices, outcome: Outcome, profiles: Floats) -> bool:
    """Whether many features differ between the levels at a given outcome, by BH's rule."""
    own = outcome_basis(outcome)
    small, large = span(own), span(np.hstack([own, np.eye(levels.max() + 1)[levels]]))
    n_added, n_free = large.shape[1] - small.shape[1], len(levels) - large.shape[1]
    if min(n_added, n_free) < 1:
        return False
    before, after = (np.square(residuals(profiles, b)).sum(axis=0) + 1e-3 for b in (small, large))
    p = fdtrc(n_added, n_free, np.maximum(before / after - 1, 0) * n_free / n_added)
    n_shifted = np.count_nonzero(false_discovery_control(p) <= 0.05)
    return bool(n_shifted >= max(_FEWEST_SHIFTED, _SHIFTED_SHARE * len(p)))


def replicate_stems(samples: list[str]) -> pd.Series:
    """`P07_rep2` as `P07`."""
    return pd.Series([_REPLICATE.sub("", name) for name in samples])


def is_subject(column: pd.Series, outcome: Outcome, profiles: Floats) -> bool:
    """Whether a column makes many small sets, whose rows are far more alike than others are."""
    sets = pd.factorize(column)[0]
    if sets.min() < 0 or not max(10, len(sets) / 12) <= sets.max() + 1 <= 0.8 * len(sets):
        return False
    if column.dtype.kind == "f" and (column % 1).any():
        return False
    points = unit_columns(residuals(profiles, span(outcome_basis(outcome))).T).T
    order = np.argsort(sets, kind="stable")
    is_pair = np.diff(sets[order]) == 0
    first, second = order[:-1][is_pair], order[1:][is_pair]
    alike = np.einsum("ij,ij->i", points[first], points[second])
    others = np.einsum("ij,ij->i", points, points[np.random.default_rng(0).permutation(len(sets))])
    others = others[others < 0.999]
    excess = (alike.mean() - others.mean()) / (others.std() + 1e-9)
    return bool(excess > max(1, 5 / np.sqrt(len(alike))))
