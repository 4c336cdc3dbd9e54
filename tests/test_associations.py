"""Each feature's test against SciPy and statsmodels, and its false alarms by simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.multitest import multipletests

from featsift import Notice, associations
from featsift.assess.associations import regressions
from featsift.assess.associations.moderation import fit_prior
from featsift.scores import cox

pytestmark = pytest.mark.filterwarnings("ignore::featsift.Notice")


@pytest.fixture
def normal_tails(monkeypatch):
    monkeypatch.setattr(regressions, "_FAR_OUT", np.inf)


def study(n_rows=60, n_features=12, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.permutation(n_rows) % 3 == 0).astype(int)
    X = rng.normal(size=(n_rows, n_features))
    X[:, :3] += np.outer(y, [1.5, -1, 0.5])
    return X, y, rng


def assert_matches(row, fit, place):
    expected = [fit.params[place], *fit.conf_int()[place], fit.pvalues[place]]
    np.testing.assert_allclose(row[["effect", "low", "high", "p"]].astype(float), expected, 1e-5)


def test_two_classes_get_the_t_test_and_benjamini_hochberg(normal_tails):
    X, y, _ = study()
    X = X * np.logspace(-6, 6, 12) + 1e3 * np.logspace(-6, 6, 12)
    found, expected = associations(X, y), stats.ttest_ind(X[y == 1], X[y == 0])
    np.testing.assert_allclose(found.p, expected.pvalue, 1e-7)
    np.testing.assert_allclose(found[["low", "high"]].T, expected.confidence_interval(), 1e-7)
    np.testing.assert_allclose(found.q, multipletests(found.p, method="fdr_bh")[1])
    np.testing.assert_allclose(found.spread, X.std(axis=0, ddof=1))
    np.testing.assert_allclose(associations(X, y, positive=0).effect, -found.effect)
    assert set(found.measure) == {"difference in means"}


def test_the_tail_correction_leaves_normal_features_nearly_alone():
    X, y, _ = study(200, 300)
    found, expected = associations(X, y).p, stats.ttest_ind(X[y == 1], X[y == 0]).pvalue
    assert (found >= expected * (1 - 1e-9)).all()
    np.testing.assert_allclose(np.log(found), np.log(expected), 0.05)


def test_a_rare_feature_in_a_rare_class_gets_about_its_exact_p():
    y, X = np.arange(100) % 10 == 0, np.random.default_rng(0).normal(size=(100, 5))
    X[:, 0] = np.isin(np.arange(100), [0, 10, 20])
    exact = stats.fisher_exact([[3, 0], [7, 90]]).pvalue
    assert stats.ttest_ind(X[y, 0], X[~y, 0]).pvalue < exact / 10_000
    assert exact / 3 < associations(X, y).p.iloc[0] < exact * 3


def test_several_classes_get_the_f_test_and_the_clearest_class(normal_tails):
    X, _, rng = study()
    y = np.array([*"abc"])[rng.permutation(60) % 3]
    X[y == "b", 4] += 2
    X[:5, 5] = np.nan
    found = associations(X, y)
    expected = stats.f_oneway(*(X[y == name] for name in "abc"), nan_policy="omit")
    np.testing.assert_allclose(found.p, expected.pvalue, 1e-6)
    assert found["class"].iloc[4] == "b"
    assert found.effect.iloc[4] == pytest.approx(X[y == "b", 4].mean() - X[y != "b", 4].mean())


def test_a_measurement_gets_the_slope_for_one_standard_deviation(normal_tails):
    X, _, rng = study()
    y = 50 + 7 * X[:, 0] + 9 * rng.normal(size=60)
    for place, (_, row) in enumerate(associations(X, y).iterrows()):
        design = np.c_[np.ones(60), stats.zscore(X[:, place], ddof=1)]
        assert_matches(row, OLS(y, design).fit(), 1)


def test_batches_kept_columns_and_gaps_match_least_squares(normal_tails):
    X, y, rng = study()
    batch = rng.integers(3, size=60)
    X[:, 2:] += np.outer(batch + X[:, 1], rng.normal(size=10))
    X[:, 6:][rng.random((60, 6)) < 0.2] = np.nan
    X[batch == 2, 7] = np.nan
    found = associations(X, y, batch=batch, keep=[1])
    for place, (_, row) in enumerate(found.iterrows()):
        design = np.c_[y, np.eye(3)[batch], X[:, [1] * (place != 1)]]
        design = np.delete(design, 3, axis=1) if place == 7 else design
        assert_matches(row, OLS(X[:, place], design, missing="drop").fit(), 0)


def test_pairs_get_the_paired_test_and_replicates_are_averaged(normal_tails):
    rng = np.random.default_rng(0)
    groups, y = np.arange(80) // 2, np.arange(80) % 2
    X = rng.normal(size=(80, 8)) + 5 * rng.normal(size=(40, 8))[groups] + np.eye(8)[0] * y[:, None]
    X[[3, 10], 5] = np.nan
    paired = stats.ttest_rel(X[1::2], X[::2], nan_policy="omit")
    np.testing.assert_allclose(associations(X, y, groups).p, paired.pvalue, 1e-6)
    means = pd.DataFrame(X).groupby(groups).mean().to_numpy()
    averaged = stats.ttest_ind(means[1::2], means[::2])
    np.testing.assert_allclose(associations(X, groups % 2, groups).p, averaged.pvalue, 1e-6)


def test_survival_gets_the_cox_model_of_each_feature(normal_tails):
    X, _, rng = study(150)
    batch = np.arange(150) % 2
    times = np.ceil(20 * rng.exponential(np.exp(-X[:, 0] + 0.4 * X[:, 1] + batch)))
    y = np.rec.fromarrays([rng.random(150) < 0.7, times], names="event,time")
    for strata in (None, batch):
        found = associations(X, y, batch=strata)
        for place, column in enumerate(stats.zscore(X, ddof=1).T):
            fit = PHReg(times, column[:, None], y.event, ties="efron", strata=strata).fit()
            expected = np.exp([fit.params[0], *fit.conf_int()[0]])
            np.testing.assert_allclose(found.iloc[place, :3].astype(float), expected, 0.015)
    scores = stats.norm.isf(associations(X, y).p / 2)
    np.testing.assert_allclose(scores, np.sqrt(cox(X, y)), rtol=0.15, atol=0.1)


def test_the_prior_of_the_variances_is_recovered():
    rng = np.random.default_rng(0)
    freedom = rng.integers(2, 7, 50_000).astype(float)
    variances = 0.3 * 4 / rng.chisquare(4, 50_000) * rng.chisquare(freedom) / freedom
    np.testing.assert_allclose(fit_prior(variances, freedom), [4, 0.3], 0.04)


def test_three_against_three_borrow_strength_but_not_across_units():
    rng = np.random.default_rng(0)
    y = np.arange(6) % 2
    X = rng.normal(size=(6, 2_000)) * np.sqrt(6 / rng.chisquare(6, 2_000))
    X[:, :50] += 7 * y[:, None]
    X[:, 0] *= 1e-9
    X[:, -1] *= 1e9
    found, plain = associations(X, y), stats.ttest_ind(X[y == 1], X[y == 0]).pvalue
    is_found = (found.q < 0.05).to_numpy()
    assert is_found[:50].sum() > 10 + (stats.false_discovery_control(plain) < 0.05).sum()
    assert is_found[50:].sum() <= 0.15 * is_found.sum()
    np.testing.assert_allclose(found.p.iloc[[0, -1]], plain[[0, -1]], 1e-6)


def test_skewed_amounts_and_counts_get_fold_changes():
    X, y, rng = study(60, 200)
    amounts = 2 ** (2 * X + rng.uniform(5, 12, 200))
    found = associations(amounts, y)
    assert set(found.measure) == {"log2 fold change"}
    np.testing.assert_allclose(found.effect, 2 * associations(X, y).effect, 1e-6)
    assert set(associations(amounts, y, prepare="none").measure) == {"difference in means"}
    # One class was sequenced more deeply, and no gene differs.
    counts = rng.poisson(np.outer(1 + 2 * y, amounts[0]) * rng.gamma(20, 1 / 20, (60, 200)))
    assert (associations(counts, y).q < 0.05).sum() <= 1
    assert (associations(counts, y, prepare="none").q < 0.05).mean() > 0.9


def test_text_constants_ids_and_sparse_storage(normal_tails):
    X, y, rng = study()
    X[np.abs(X) < 0.5] = 0
    pd.testing.assert_frame_equal(associations(sparse.csr_array(X), y), associations(X, y))
    frame = pd.DataFrame(X).add_prefix("g").assign(flat=3.0, name=[f"s{i}" for i in range(60)])
    frame["sex"] = np.where(X[:, 1] > 0, "m", "f")
    frame["diet"] = np.where(
        X[:, 0] > 1, "fish", np.array(["meat", "nuts"])[rng.integers(2, size=60)]
    )
    found = associations(frame, y)
    assert found.index.tolist() == frame.columns.tolist()
    assert found.loc[["flat", "name"], ["effect", "p", "q"]].isna().all(axis=None)
    for name, level, n_choices in (("sex", "m", 1), ("diet", "fish", 3)):
        has = (frame[name] == level).to_numpy(float)
        assert found.level[name] == level
        assert found.p[name] == pytest.approx(n_choices * stats.pearsonr(has, y).pvalue)


def test_a_batch_that_is_the_outcome_leaves_nothing_to_test():
    X, y, _ = study()
    with pytest.warns(Notice, match="No feature can be tested"):
        assert associations(X, y, batch=y).p.isna().all()


def null_study(kind, rng):
    X, y = rng.normal(size=(48, 300)), rng.permutation(48) % 2
    subjects = np.arange(48) // 3
    related = 0.3 * X + rng.normal(size=(16, 300))[subjects]
    if kind == "skewed":
        return {"X": np.exp(2 * X) * (X > 0.8) - 1, "y": rng.permutation(48) < 6}
    if kind == "visits":
        return {
            "X": related,
            "y": rng.normal(size=16)[subjects] + rng.normal(size=48),
            "groups": subjects,
        }
    if kind == "unnamed replicates":
        return {"X": related, "y": (rng.permutation(16) % 2)[subjects]}
    batch = np.where(rng.random(48) < 0.85, y, 1 - y)
    return {"X": X + np.outer(batch, rng.normal(size=300)), "y": y, "batch": batch}


@pytest.mark.parametrize("kind", ["skewed", "visits", "unnamed replicates", "confounded"])
def test_no_signal_seldom_gives_a_small_q(kind):
    studies = (null_study(kind, np.random.default_rng(seed)) for seed in range(40))
    # At a true rate of 5%, over 5 of 40 has a chance of 1%.
    assert sum((associations(**one).q < 0.05).any() for one in studies) <= 5
