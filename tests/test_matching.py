"""One matcher pairs the names of samples and of features."""

import numpy as np
import pandas as pd
import pytest

from featsift import Notice, select
from featsift.data.matching import find_names
from featsift.errors import InputError

IDS = ["S1", "S-2", "S10"]


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "/runs/{}/{}.mzML",
        "D:\\study\\{}.raw",
        "out/{}/quant.sf",
        "{}_Aligned.sortedByCoord.out.bam",
        "LFQ intensity {}",
        "{}_L001_counts",
        "GSM4#_{}.CEL.gz",
        "[#] {}.raw.PG.Quantity",
        "/data/run#/{}",
        "Abundance: {} (norm)",
    ],
)
def test_a_name_is_found_in_paths_and_shared_text_either_way_round(form):
    names = [form.replace("{}", name).replace("#", str(i)) for i, name in enumerate(IDS)]
    assert find_names(IDS, ["gene", *names[::-1]]) == {"S1": 3, "S-2": 2, "S10": 1}
    assert list(find_names(names[:1], IDS, examples=names).values()) == [0]


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ("405", "405.0"),
        ("405.0", "X405"),
        ("400.3", "400.30000000000007"),
        ("400.5", "400,5"),
        ("007", "7"),
        ("HLA-A", "HLA.A"),
        ("X1.2.diol", "1,2-diol"),
        ("ENSG0001.4", "ENSG0001.12"),
        ("P-01", "P_01"),
        ("TP53", "tp53"),
    ],
)
def test_respellings(wanted, found):
    assert find_names([wanted], ["other", found]) == {wanted: 1}


@pytest.mark.parametrize(
    ("wanted", "names"),
    [
        (["CD4+"], ["CD4-"]),
        (["a.b"], ["a-b", "a b"]),
        (["S1"], ["day0_S1", "day7_S1", "day0_S2"]),
        (["S1", "S2", "S3"], ["T1", "T2", "T3"]),
        (["S1", "S2", "S3"], ["S11", "S21", "S31"]),
        (["1", "2", "3"], ["plate_1", "plate_2", "plate_3"]),
        (["g1"], ["g0", "g0_sd", "g1_sd", "g2_sd"]),
        (["IL6"], ["IL6 receptor", "TNF", "CRP"]),
        (["405.5", "406.5", "407.5"], ["405", "406", "407"]),
        (["405", "406", "407"], ["405.5", "406.5", "407.5"]),
        (["area_worst", "radius_worst"], ["area", "radius"]),
        (["18:1"], ["PC 16:0/18:1", "PC 18:0/20:4"]),
        (["12345678901234567"], ["12345678901234568"]),
    ],
)
def test_other_things_are_not_matched(wanted, names):
    assert find_names(wanted, names) == {}
    assert find_names(wanted, names, examples=list("uvwxyz")) == {}


def test_of_several_quantities_only_a_known_one_is_chosen():
    def columns(*kinds):
        return [f"{kind} {name}" for kind in kinds for name in IDS]

    assert find_names(IDS, columns("Peptides", "Intensity", "LFQ intensity"))["S1"] == 6
    assert find_names(IDS, columns("Peptides", "Intensity"))["S1"] == 3
    with pytest.raises(InputError, match="'after S-2', 'before S-2'"):
        find_names(IDS, columns("after", "before"))


@pytest.fixture(scope="module")
def spectra():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 4)), columns=["405", "405.5", "406", "406.5"])
    y = X["405"] + X["406.5"] + rng.normal(0, 0.1, 80)
    quick = {"method": "anova", "model": "linear", "prepare": "none", "evaluate": False}
    return X, select(X, y, n_features_to_select=2, **quick)


def test_predict_uses_the_matcher_and_suggests_the_nearest(spectra):
    X, result = spectra
    with pytest.warns(Notice, match="405.0 for 405"):
        assert (result.predict(X.rename(columns=float)) == result.predict(X)).all()
    with pytest.raises(InputError, match=r"'406\.6 for 406\.5'.*absent_as_zero=True"):
        result.predict(X.rename(columns={"406.5": "406.6"}))


def test_absent_features_may_count_as_zero(spectra):
    X, result = spectra
    with pytest.warns(Notice, match="count as zero: '405'"):
        found = result.predict(X.drop(columns="405"), absent_as_zero=True, ignore_scale=True)
    assert (found == result.predict(X.assign(**{"405": 0.0}), ignore_scale=True)).all()
