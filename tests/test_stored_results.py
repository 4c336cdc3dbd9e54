"""Results that earlier versions saved still open, and predict what they predicted then."""

from pathlib import Path

import pandas as pd
import pytest

from featsift import load_result
from featsift.report.record import FORMAT_VERSION

STORED = sorted(Path(__file__).with_name("results").glob("v*"))


def test_every_format_version_has_a_stored_result():
    versions = {int(folder.name.split("-")[0].removeprefix("v")) for folder in STORED}
    assert versions == set(range(1, FORMAT_VERSION + 1))


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_stored_result_predicts_as_it_did(run, folder):
    assert load_result(folder)["evaluation"]["has_signal"]
    run(f"predict '{folder}' '{folder.parent / 'cohort.csv'}' --out now.csv")
    expected = pd.read_csv(folder / "predictions.csv")
    pd.testing.assert_frame_equal(pd.read_csv("now.csv"), expected, rtol=1e-3)
