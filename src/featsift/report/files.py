"""The files of a result's folder."""

from featsift.report.page import render_report
from featsift.report.tables import as_csv, features_table, front_table, panel_table
from featsift.result.schema import Findings
from featsift.result.storage import RESULT, TRAINING, json_files

FILES = ("features.csv", "front.csv", "panel.csv", "report.html", TRAINING, RESULT)


def result_files(result: Findings) -> dict[str, str | bytes]:
    return {
        "features.csv": as_csv(features_table(result)),
        "front.csv": as_csv(front_table(result)),
        "panel.csv": as_csv(panel_table(result)),
        "report.html": render_report(result),
        **json_files(result),
    }
