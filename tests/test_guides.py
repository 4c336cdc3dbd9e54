"""Each guide's commands run on a small table of its field, and do what the guide says."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from featsift import Result
from featsift.assess.study import plan_study

GUIDES = Path(__file__).parents[1] / "docs/guides"
N_ROWS = 40
IDS = pd.Index([f"S{row}" for row in range(N_ROWS)], name="sample")
IS_CASE = np.arange(N_ROWS) % 2 == 1
STATUS = np.where(IS_CASE, "case", "control")


@pytest.fixture
def follow(run, monkeypatch):
    # A few folds are enough to show that a command works.
    monkeypatch.setattr("featsift.assess.splits.MIN_FITS", 3)
    monkeypatch.setitem(plan_study.__kwdefaults__, "n_folds", 3)
    monkeypatch.setattr("featsift.assess.thresholds._INNER_FOLDS", 2)

    def commands(name):
        text = (GUIDES / f"{name}.md").read_text(encoding="utf-8")
        return [run(line) for line in re.findall(r"^featsift (.*)", text, flags=re.MULTILINE)]

    return commands


def amounts(seed, prefix, n_features=60, fold=40):
    """Skewed amounts, of which the second is raised in cases."""
    rng = np.random.default_rng(seed)
    values = rng.lognormal(np.linspace(3, 7, n_features), 0.8, (N_ROWS, n_features))
    values[IS_CASE, 1] *= fold
    return pd.DataFrame(values, IDS).add_prefix(prefix)


def counts(seed, prefix):
    rng = np.random.default_rng(seed)
    means = amounts(seed, prefix) * rng.uniform(1, 5, (N_ROWS, 1))
    return means.apply(rng.poisson).T.rename_axis("id")


def test_rna_seq(follow):
    for seed, start in enumerate(["", "new_"]):
        counts(seed, "gene").to_csv(f"{start}counts.tsv", sep="\t")
        ages = np.random.default_rng(seed).integers(40, 80, N_ROWS)
        pd.DataFrame({"status": STATUS, "age": ages}, IDS).to_csv(f"{start}samples.csv")
    np.log2(amounts(2, "gene", 12)).assign(status=STATUS).to_csv("normalised.csv")
    chosen, validated, _ = follow("rna-seq")
    assert "counts per million" in chosen
    assert "better than the kept features alone" in chosen
    assert "On the 40 with a known outcome" in validated
    features = pd.read_csv("panel/features.csv", index_col="feature")
    assert 22 < features.loc["gene1", "fold_change"] < 70
    assay = Result.load("assay")
    assert assay.fitted_panel.inputs == assay.model.features


def test_microbiome(follow):
    taxa = counts(0, "asv")
    (taxa / taxa.sum()).to_csv("feature-table.tsv", sep="\t")
    sheet = pd.DataFrame({"disease": STATUS, "study": np.repeat(["a", "b"], N_ROWS // 2)}, IDS)
    sheet.to_csv("metadata.tsv", sep="\t")
    chosen, resized = follow("microbiome")
    assert "within batches" in chosen
    assert "logged" in chosen
    assert "8 feature(s)" in resized


def test_metabolomics(follow):
    peaks = amounts(0, "m", 12)
    peaks.assign(Class=[*["QC"] * 4, *STATUS[4:]]).to_csv("peaks.csv")
    peaks.to_csv("metabolites.csv")
    amounts(1, "p", 12, fold=1).to_csv("proteins.csv")
    pd.DataFrame({"status": STATUS}, IDS).to_csv("sheet.csv")
    chosen, both = follow("metabolomics")
    assert "36 samples" in chosen
    assert "at a prevalence of 5%" in chosen
    assert "set for a specificity of 90%" in chosen
    assert "metabolites:m1" in both


def test_spectra(follow):
    rng, nanometres = np.random.default_rng(0), np.arange(1100, 1420, 4)
    brix = rng.uniform(10, 20, N_ROWS)
    band = 0.01 * brix[:, None] * np.exp(-np.square((nanometres - 1300) / 20))
    baseline = rng.normal(1, 0.3, (N_ROWS, 1)) + rng.normal(0, 1e-4, (N_ROWS, 1)) * nanometres
    spectra = pd.DataFrame(band + baseline + rng.normal(0, 1e-3, band.shape), IDS, nanometres)
    spectra.assign(brix=brix, firmness=-brix).to_csv("spectra.csv")
    chosen, protocol = follow("spectra")
    assert "RPD" in chosen
    assert "second Savitzky-Golay derivative" in protocol
    assert any(1260 <= int(name) <= 1340 for name in Result.load("panel").features)
    assert ">1,300<" in Path("panel/report-figures/spectrum.svg").read_text(encoding="utf-8")
