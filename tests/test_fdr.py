"""FDRSelector where the truth is known, and both lists through `select`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from featsift import FDRSelector, InputError, Notice, Result, associations, compare, select

pytestmark = pytest.mark.filterwarnings("ignore::featsift.Notice")


def chosen(X, y, **design):
    selector = FDRSelector(random_state=0, keep=design.pop("keep", None))
    return selector.fit(X, y, **design).get_support(indices=True).tolist()


def censored(risks, rng):
    times, ends = rng.exponential(np.exp(-risks)), rng.exponential(3, len(risks))
    return np.rec.fromarrays([times < ends, np.minimum(times, ends)], names="event,time")


@pytest.mark.parametrize("kind", ["skewed", "two classes", "three classes", "survival"])
def test_straight_and_curved_features_are_found_and_their_followers_are_not(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(240, 200))
    X[:, 2] = X[:, 0] + X[:, 2]
    total = 1.5 * X[:, 0] + 2.5 * np.abs(X[:, 1]) - 2
    noisy = total + rng.normal(size=240)
    y = {
        "skewed": np.exp(noisy),
        "two classes": noisy > 0,
        "three classes": np.digitize(noisy, [-1, 1]),
        "survival": censored(total, rng),
    }[kind]
    assert chosen(X, y) == [0, 1]
    assert associations(X, noisy if kind == "skewed" else y).q.iloc[2] < 0.05


def test_look_alikes_are_one_discovery_and_two_real_ones_are_two():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 60))
    X[:, 1:3] = X[:, [0]]
    X[:, 4] = X[:, 3] + 0.5 * X[:, 4]
    selector = FDRSelector(random_state=0).fit(
        X, X[:, 0] + X[:, 3] + X[:, 4] + rng.normal(size=300)
    )
    found = selector.discoveries_
    sets = [sorted([row.feature, *row.alternatives]) for row in found.itertuples()]
    assert sorted(sets) == [["x0", "x1", "x2"], ["x3"], ["x4"]]
    assert sorted(found.feature) == selector.get_feature_names_out().tolist()
    assert (found.q <= 0.1).all()
    assert selector.scores_[:3].max() < 0.9


def test_false_share_stays_under_the_rate_among_correlated_features():
    shares, n_true = [], 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(100, 300)) + rng.normal(size=(100, 3)) @ rng.normal(0, 0.5, (3, 300))
        found = np.array(chosen(X, X[:, :5].sum(axis=1) + 1.5 * rng.normal(size=100)))
        shares.append((found >= 5).sum() / max(len(found), 1))
        n_true += (found < 5).sum()
    assert np.mean(shares) <= 0.1
    assert n_true >= 25


def test_batches_kept_columns_replicates_and_pairs_are_allowed_for():
    rng = np.random.default_rng(0)
    X, noise, batch = rng.normal(size=(120, 80)), rng.normal(size=120), rng.integers(2, size=120)
    shifted = X + 4 * np.outer(batch, np.eye(80)[5])
    y = X[:, 0] + 3 * batch + noise
    assert chosen(shifted, y) == [0, 5]
    assert chosen(shifted, y, batch=batch) == [0]
    assert chosen(np.c_[shifted, 2.5 * batch], y, keep=[80]) == [0, 80]
    subjects = np.arange(120) // 4
    copies = X[subjects] + 0.1 * rng.normal(size=X.shape)
    assert chosen(copies, noise[subjects], groups=subjects) == []
    assert chosen(copies, noise[subjects]) == []
    pairs, is_tumour = np.arange(120) // 2, np.arange(120) % 2
    paired = X + 8 * rng.normal(size=X.shape)[pairs] + 2 * np.outer(is_tumour, np.eye(80)[7])
    assert chosen(paired, is_tumour, groups=pairs) == [7]


def test_screening_a_wide_table_keeps_the_real_features(monkeypatch):
    monkeypatch.setattr("featsift.methods.fdr.terms.MOST_FEATURES", 100)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 2_000))
    assert chosen(X, X[:, 1_500] + 2 * np.abs(X[:, 7]) + 0.5 * rng.normal(size=100)) == [7, 1_500]
    assert chosen(X, rng.normal(size=100)) == []


@pytest.mark.parametrize("fdr", [0, 1, 10, "0.1"])
def test_a_rate_must_be_a_share(fdr):
    with pytest.raises(InputError, match="between 0 and 1"):
        FDRSelector(fdr=fdr).fit(np.eye(6), [0, 1] * 3)


def test_select_says_where_the_panel_stands_and_saves_every_association(run, make_cohort):
    table = make_cohort().rename(columns={"g4": "=NA()", "g5": "NA"})
    table.to_csv("data.csv", index=False)
    shown = run("select data.csv --target status --size 3 --no-evaluate --out out")
    assert "Of the panel, 2 are on that list, and 1 is only known to help prediction" in shown
    standings = pd.read_csv("out/features.csv", index_col=0).standing
    assert standings[["g1", "g2"]].tolist() == ["matters"] * 2
    assert "'=NA()" in Path("out/associations.csv").read_text()
    saved = Result.load("out")
    expected = associations(table[saved.associations.index], table.status)
    pd.testing.assert_frame_equal(saved.associations[["effect", "q"]], expected[["effect", "q"]])
    assert saved.associations.index[:2].sort_values().tolist() == ["g1", "g2"]
    saved.save("copy")
    assert Path("copy/associations.csv").read_text() == Path("out/associations.csv").read_text()
    for name in ("associations.csv", "report.html", "report-figures/volcano.svg"):
        Path("out", name).unlink()
    run("report out")
    assert "Matters given the others" in Path("out/report-figures/volcano.svg").read_text()


def test_an_empty_selection_is_said_plainly_everywhere(run, make_cohort):
    table = make_cohort(40).drop(columns=["g1", "g2"])
    table.to_csv("data.csv", index=False)
    said = "No feature was chosen"
    assert said in run("select data.csv --target status --method fdr --out out")
    assert said in Path("out/report.html").read_text()
    saved = json.loads(Path("out/result.json").read_text())
    assert (saved["panel"], saved["evaluation"]["status"]) == ([], "none")
    assert said in run("predict out data.csv")
    assert len(set(Result.load("out").predict(table))) == 1


def test_an_empty_selection_works_for_every_outcome_and_in_compare():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 20)), rng.normal(size=40)
    with pytest.warns(Notice, match="so none is chosen"):
        assert FDRSelector(random_state=0).fit(X, y).discoveries_.empty
    for outcome in (y, censored(0 * y, rng)):
        result = select(X, outcome, method="fdr", evaluate=False)
        assert repr(result).startswith("No feature was chosen")
        assert np.ptp(result.predict(X)) == 0
    found = compare(["fdr", "anova"], {"noise": (X, y > 0)}, n_repeats=2, random_state=0)
    assert found.table("size").squeeze()["fdr"] == 0
