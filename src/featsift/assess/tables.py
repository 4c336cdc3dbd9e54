"""What each of several tables gives alone."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
from sklearn.base import clone

from featsift.assess.dispatch import FoldTask, fingerprint, run_folds
from featsift.assess.holdout import Protocol
from featsift.assess.study import FinalFit, Study
from featsift.data.outcomes import Predictions
from featsift.prepare.by_table import recipes, table_columns


def predict_from_each(
    tables: Sequence[str],
    study: Study,
    final: FinalFit,
    checkpoint: str | PathLike[str] | None,
    scheduler: str | None,
) -> dict[str, Predictions]:
    """Each table's held-out predictions, from the same method on the same folds."""
    data, kept, folds = study.data, final.training.selection.kept, study.splits.folds
    found: dict[str, Predictions] = {}
    for table, columns in zip(tables, table_columns(data.names, tables), strict=True):
        own = data.take_columns(np.union1d(columns, kept))
        if len(own.usable) <= len(kept):
            continue
        panel = _for_table(study.panel, table, data.names[kept].tolist(), len(own.usable))
        run = fingerprint(own, panel, folds, study.seeds) if checkpoint else table
        results = run_folds(
            [
                FoldTask(f"{run}-{number}", own, (fold, panel, Protocol(), seed))
                for number, (fold, seed) in enumerate(zip(folds, study.seeds[1:], strict=True))
            ],
            stage=f"Evaluating {table} alone",
            seconds_each=final.seconds * own.n_features / data.n_features,
            fills_cores=final.fills_cores,
            checkpoint=checkpoint,
            scheduler=scheduler,
        )
        found[table] = study.splits.pool_predictions([one.panel.predictions for one in results])
    return found


def _for_table(panel: Any, table: str, kept: list[str], n_usable: int) -> Any:
    size = panel.n_features_to_select
    return clone(panel).set_params(
        prepare=recipes(panel.prepare)[table],
        keep=kept or None,
        n_features_to_select=size and min(size, n_usable),
    )
