"""The main measures, under the verdict."""

from math import isnan

from featsift.assess.verdict import word_stability
from featsift.report import scores
from featsift.report.section import Section
from featsift.result.schema import Findings

_MAIN = "auc", "sensitivity", "specificity", "r2", "rmse", "rpd", "concordance", "horizon_auc"


def section(result: Findings) -> Section:
    measures, threshold = scores.expected_measures(result), result.threshold
    names = ["balanced_accuracy"] * (threshold is None) + list(_MAIN)
    tiles = [
        (scores.measure_name(name, result), scores.show(name, measures[name], ".2f"))
        for name in names
        if name in measures
    ]
    stability = result.evaluation.stability if result.evaluation else None
    if stability is not None and not isnan(stability):
        tiles.append(("Stability", scores.Shown(word_stability(stability), "")))
    return Section("tiles.html", {"tiles": tiles, "rule": scores.threshold_sentence(result)})
