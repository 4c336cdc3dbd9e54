"""The tables behind `featsift demo`."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from featsift.io import Table
from featsift.runtime.arrays import Indices

DECOY_PREFIX = "decoy "
_STUDY_ROWS = 150


def demo_tables(n_decoys: int = 5_000) -> tuple[Table, Table]:
    """The Wisconsin breast-cancer measurements (Wolberg, Street and Mangasarian) among decoys.

    Each decoy is a real column with its rows shuffled, so only the diagnosis tells them apart.
    The first table is a study of ordinary size. The second holds all the other tumours.
    """
    real = load_breast_cancer()
    rng = np.random.default_rng(0)
    decoys = rng.permuted(real.data[:, rng.integers(real.data.shape[1], size=n_decoys)], axis=0)
    names = np.array([*real.feature_names, *(f"{DECOY_PREFIX}{i + 1}" for i in range(n_decoys))])
    order = rng.permutation(len(names))
    X = pd.DataFrame(np.hstack([real.data, decoys])[:, order], columns=names[order].tolist())
    y = pd.Series(real.target_names[real.target], name="diagnosis")

    def table(rows: Indices) -> Table:
        return Table(
            X=X.iloc[rows],
            feature_names=list(X.columns),
            sample_ids=[f"T{row + 1}" for row in rows],
            y=y.iloc[rows],
            groups=None,
            keep=[],
        )

    study, others = np.split(rng.permutation(len(X)), [_STUDY_ROWS])
    return table(np.sort(study)), table(np.sort(others))
