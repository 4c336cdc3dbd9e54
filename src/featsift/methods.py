"""The one table of methods. It loads nothing, so that the command's help can read it."""

from dataclasses import dataclass, field
from difflib import get_close_matches
from pkgutil import resolve_name
from typing import Any

from featsift.errors import InputError


@dataclass(frozen=True)
class Method:
    """A selector class, as `module:Class` under `featsift.selectors`, and its fixed options."""

    selector: str
    summary: str
    options: dict[str, Any] = field(default_factory=dict)


def _filter(score: str, measure: str) -> Method:
    return Method("filter:Filter", f"Rank by {measure}", {"score_func": score})


METHODS = {
    "auto": Method("auto:AutoSelector", "Kernel elimination or neighbour search, by inner trial"),
    "lmsss": Method("lmsss:LMSSS", "MIC filter, light runs, then evolution in the shrunk space"),
    "psefs": Method("psefs:PSEFS", "Evolve the subsets whose shuffling hurts a trained model most"),
    "ivwfr": Method("ivwfr:IVWFR", "Rank by intervals of forest importance across folds"),
    "cfs": Method("subset_filters:CFS", "Features related to the target and not to each other"),
    "consistency": Method("subset_filters:Consistency", "Features whose bins separate the classes"),
    "rfe": Method("rfe:RFE", "Drop a forest's least important features, round by round"),
    "rfecv": Method("rfe:RFECV", "RFE, with the size chosen by cross-validation"),
    "anova": _filter("anova", "the F statistic"),
    "mic": _filter("mic", "the maximal information coefficient"),
    "info-gain": _filter("info_gain", "information gain, on MDL bins"),
    "chi-squared": _filter("chi_squared", "chi-squared, on MDL bins"),
    "significance": _filter("significance", "Ahmad and Dey's significance, on MDL bins"),
    "correlation": _filter("correlation", "Weka's correlation"),
    "relieff": _filter("relieff", "ReliefF, or RReliefF for a regression"),
    "pearson": _filter("pearson", "Pearson's correlation"),
    "spearman": _filter("spearman", "Spearman's correlation"),
    "mutual-info": _filter("mutual_info", "mutual information"),
    "forest-importance": Method("filter:ForestImportance", "Rank by importance in a random forest"),
    "permutation": Method(
        "permutation:PermutationImportance", "Rank by the score that a model loses to shuffling"
    ),
    "daea": Method("rivals:DAEA", "Evolution from small subsets that drops near-duplicates"),
    "sparse-ea": Method("rivals:SparseEA", "Evolution guided by each feature's error alone"),
    "pm-moea": Method("rivals:PMMOEA", "Evolution between patterns mined from the best subsets"),
    "slmea": Method("rivals:SLMEA", "Evolution that switches groups of features together"),
    "sm-moea": Method("rivals:SMMOEA", "Subsets shrink and copy the best, steered by a matrix"),
    "mskea": Method(
        "rivals:MSKEA", "Evolution by single errors, then by the best subsets' features"
    ),
    "nsga2": Method("rivals:NSGA2", "Plain NSGA-II, from subsets of half the features"),
    "init-nsga2": Method("rivals:InitNSGA2", "NSGA-II from subsets of every size"),
    "ss-nsga2": Method("rivals:SSNSGA2", "LMSSS with NSGA-II's operators"),
}

DEFAULT_METHOD = "auto"


def make_selector(method: str, **options: Any) -> Any:
    """The selector that a method's name stands for, with these options."""
    if method not in METHODS:
        similar = get_close_matches(method.lower(), METHODS, n=1)
        advice = (
            f"Did you mean {similar[0]!r}?" if similar else f"Choose from {', '.join(METHODS)}."
        )
        raise InputError(f"There is no method {method!r}. {advice}")
    entry = METHODS[method]
    selector = resolve_name(f"featsift.selectors.{entry.selector}")()
    if unknown := sorted(set(options) - set(known := selector.get_params())):
        raise InputError(f"{method} has no option {unknown[0]!r}. It has: {', '.join(known)}.")
    return selector.set_params(**entry.options | options)
