"""The table behind `featsift demo`."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from featsift.data.readers import Table

DECOY_PREFIX = "decoy "


def demo_table(n_decoys: int = 5_000) -> Table:
    """The Wisconsin breast-cancer measurements (Wolberg, Street and Mangasarian) among decoys.

    Each decoy is a real column with its rows shuffled, so only the diagnosis tells them apart.
    """
    real = load_breast_cancer()
    rng = np.random.default_rng(0)
    decoys = rng.permuted(real.data[:, rng.integers(real.data.shape[1], size=n_decoys)], axis=0)
    names = np.array([*real.feature_names, *(f"{DECOY_PREFIX}{i + 1}" for i in range(n_decoys))])
    order = rng.permutation(len(names))
    X = pd.DataFrame(np.hstack([real.data, decoys])[:, order], columns=names[order].tolist())
    return Table(
        X=X,
        feature_names=list(X.columns),
        sample_ids=[str(row + 1) for row in range(len(X))],
        y=pd.Series(real.target_names[real.target], name="diagnosis"),
        groups=None,
        keep=[],
        annotations=pd.DataFrame(index=X.columns),
        id_columns=[],
        notes=[],
    )
