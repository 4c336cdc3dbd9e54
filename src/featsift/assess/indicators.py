"""Hypervolume, IGD and the least error of fronts."""

from collections.abc import Sequence

import moocore
import numpy as np

from featsift.assess.tasks import Record


def front_indicators(fronts: Sequence[Record], n_features: int) -> list[dict[str, float]]:
    """The indicators of each of several methods' fronts on one split.

    A point is a subset's share of all features, and its error. The hypervolume reaches to (1, 1).
    IGD is measured from the best points that any of the fronts has.
    """
    results: list[dict[str, float]] = [{} for _ in fronts]
    for part, prefix in (("test", ""), ("train", "train_")):
        points = [np.column_stack([np.divide(f["size"], n_features), f[part]]) for f in fronts]
        best = moocore.filter_dominated(np.concatenate(points))
        for result, own in zip(results, map(moocore.filter_dominated, points), strict=True):
            result[f"{prefix}hypervolume"] = moocore.hypervolume(own, ref=[1, 1])
            result[f"{prefix}igd"] = moocore.igd(own, ref=best)
            result[f"{prefix}mce"] = own[:, 1].min()
    return results
