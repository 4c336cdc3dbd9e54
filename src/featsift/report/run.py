"""One whole selection, from a table to a folder of results."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from featsift.assess.evaluation import Evaluation
from featsift.assess.study import Study
from featsift.assess.tasks import Stopped, fingerprint
from featsift.data.features import listed
from featsift.data.readers import Table
from featsift.errors import notify
from featsift.report.folder import OutputFolder
from featsift.report.page import render_report
from featsift.report.record import Provenance, Record, make_record
from featsift.report.tables import as_csv, features_table, front_table, panel_table
from featsift.runtime.progress import watch
from featsift.runtime.threads import use_threads

FILES = ("features.csv", "front.csv", "panel.csv", "report.html", "result.json")


@dataclass(frozen=True)
class RunOptions:
    """Where and for how long a command may work. None of these changes a finished result."""

    out: Path | None
    overwrite: bool
    time_limit: float | None
    jobs: int | None
    scheduler: str | None


@dataclass(frozen=True)
class Outcome:
    record: Record
    folder: Path
    was_interrupted: bool


def run_selection(
    table: Table,
    study: Study,
    provenance: Provenance,
    options: RunOptions,
    notices: list[str],
    *,
    evaluate: bool,
) -> Outcome:
    """Select, evaluate and save. If stopped, save what there is and mark it as partial.

    `notices` is the caller's running list of what the user was told, for the record.
    """
    if evaluate:
        study.plan_folds()
    settings: Any = study.selector, study.model, study.positive, study.seed, evaluate
    default = Path(f"featsift-{Path(provenance.source).name.split('.')[0]}")
    folder = OutputFolder.claim(
        options.out, default, FILES, options.overwrite, fingerprint(study.data, settings)
    )
    evaluation: Evaluation | None = None
    with use_threads(options.jobs):
        with watch(time_limit=options.time_limit) as state:
            study.select()
            is_partial = study.selection.selector.partial_
            try:
                if evaluate and not is_partial:
                    evaluation = study.evaluate(
                        checkpoint=folder.checkpoint, scheduler=options.scheduler
                    )
            except (Stopped, KeyboardInterrupt):
                is_partial = True
        for name in study.features["feature"][study.features["may_leak"]]:
            notify(
                f"{name!r} gives the outcome exactly, so it may leak the target. If it would not "
                "be known before the outcome, leave it out with --drop."
            )
        notes = [*table.notes, *notices]
        record = make_record(table, study, evaluation, provenance, notes, is_partial)
    texts = (
        as_csv(features_table(record)),
        as_csv(front_table(record)),
        as_csv(panel_table(table, study.panel)),
        render_report(record, study, evaluation),
        json.dumps(record, indent=1, ensure_ascii=False, allow_nan=False),
    )
    folder.save(dict(zip(FILES, texts, strict=True)), is_partial=is_partial)
    if stale := sorted(path.name for path in folder.path.glob("predictions*.csv")):
        notify(f"{listed(stale)} came from the result that this one replaced.")
    return Outcome(record, folder.path, state.interrupted.is_set())
