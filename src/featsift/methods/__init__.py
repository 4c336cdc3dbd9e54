"""The one table of methods. It loads nothing, so that the command's help can read it."""

from dataclasses import dataclass, field
from difflib import get_close_matches
from pkgutil import resolve_name
from typing import Any

from featsift.errors import InputError


@dataclass(frozen=True)
class Method:
    """A selector class, by its public name, and its fixed options."""

    selector: str
    summary: str
    options: dict[str, Any] = field(default_factory=dict)


def _filter(score: str, measure: str) -> Method:
    return Method("Filter", f"Rank by {measure}", {"score_func": score})


METHODS = {
    "auto": Method("AutoSelector", "The few features that imitate a Bayesian model of them all"),
    "fdr": Method("FDRSelector", "The features that matter given the others, with error control"),
    "lmsss": Method(
        "LMSSS",
        "MIC filter, light runs, then evolution in the shrunk space",
    ),
    "psefs": Method("PSEFS", "Evolve the subsets whose shuffling hurts a trained model most"),
    "ivwfr": Method("IVWFR", "Rank by intervals of forest importance across folds"),
    "lasso": Method("ElasticNet", "The lasso, tuned by cross-validation", {"l1_ratio": 1.0}),
    "elastic-net": Method("ElasticNet", "The elastic net, tuned likewise", {"l1_ratio": 0.5}),
    "pls": Method("PLS", "Rank by importance (VIP) in partial least squares"),
    "cfs": Method("CFS", "Features related to the target and not to each other"),
    "consistency": Method("Consistency", "Features whose bins separate the classes"),
    "rfe": Method("RFE", "Drop a forest's least important features, round by round"),
    "rfecv": Method("RFECV", "RFE, with the size chosen by cross-validation"),
    "anova": _filter("anova", "the F statistic"),
    "cox": _filter("cox", "the Cox score test, for survival"),
    "mic": _filter("mic", "the maximal information coefficient"),
    "info-gain": _filter("info_gain", "information gain, on MDL bins"),
    "chi-squared": _filter("chi_squared", "chi-squared, on MDL bins"),
    "significance": _filter("significance", "Ahmad and Dey's significance, on MDL bins"),
    "correlation": _filter("correlation", "Weka's correlation"),
    "relieff": _filter("relieff", "ReliefF, or RReliefF for a regression"),
    "pearson": _filter("pearson", "Pearson's correlation"),
    "spearman": _filter("spearman", "Spearman's correlation"),
    "mutual-info": _filter("mutual_info", "mutual information"),
    "forest-importance": Method("ForestImportance", "Rank by importance in a random forest"),
    "permutation": Method(
        "PermutationImportance",
        "Rank by the score that a model loses to shuffling",
    ),
    "daea": Method("DAEA", "Evolution from small subsets that drops near-duplicates"),
    "sparse-ea": Method("SparseEA", "Evolution guided by each feature's error alone"),
    "pm-moea": Method(
        "PMMOEA",
        "Evolution between patterns mined from the best subsets",
    ),
    "slmea": Method("SLMEA", "Evolution that switches groups of features together"),
    "sm-moea": Method("SMMOEA", "Subsets shrink and copy the best, steered by a matrix"),
    "mskea": Method(
        "MSKEA",
        "Evolution by single errors, then by the best subsets' features",
    ),
    "nsga2": Method("NSGA2", "Plain NSGA-II, from subsets of half the features"),
    "init-nsga2": Method("InitNSGA2", "NSGA-II from subsets of every size"),
    "ss-nsga2": Method("SSNSGA2", "LMSSS with NSGA-II's operators"),
}

DEFAULT_METHOD = "auto"


def method_name(selector: Any) -> str:
    """The name that makes such a selector, or else that of its class."""
    kind, options = type(selector), selector.get_params(deep=False)
    names = (
        name
        for name, entry in METHODS.items()
        if entry.selector == kind.__name__
        and kind is resolve_name(f"featsift:{entry.selector}")
        and all(options[key] == value for key, value in entry.options.items())
    )
    return next(names, kind.__name__)


def make_selector(method: str, **options: Any) -> Any:
    """The selector that a method's name stands for, with these options."""
    if method not in METHODS:
        similar = get_close_matches(method.lower(), METHODS, n=1)
        advice = (
            f"Did you mean {similar[0]!r}?" if similar else f"Choose from {', '.join(METHODS)}."
        )
        raise InputError(f"There is no method {method!r}. {advice}")
    entry = METHODS[method]
    selector = resolve_name(f"featsift:{entry.selector}")()
    if unknown := sorted(set(options) - set(known := selector.get_params())):
        raise InputError(f"{method} has no option {unknown[0]!r}. It has: {', '.join(known)}.")
    return selector.set_params(**entry.options | options)
