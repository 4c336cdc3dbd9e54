"""Several tables of the same samples."""

import numpy as np
import pandas as pd
import pytest

from featsift import InputError, Result
from featsift.io.several import read_tables


def write_study(prefix, seed, n_rows=44):
    """Counts in rows and proteins in columns, under the same names and in different orders."""
    rng, ids = np.random.default_rng(seed), [f"S{row}" for row in range(n_rows)]
    is_case = np.arange(n_rows) % 2
    means = np.geomspace(20, 5_000, 60) * rng.uniform(1, 4, (n_rows, 1))
    rna = pd.DataFrame(rng.poisson(means * rng.lognormal(0, 0.3, means.shape)), ids)
    rna.add_prefix("g").T.to_csv(f"{prefix}rna.csv", index_label="gene")
    protein = pd.DataFrame(rng.normal(size=(n_rows, 8)), ids).add_prefix("g")
    protein["g3"] += 3 * is_case
    protein.iloc[2:].sample(frac=1, random_state=0).to_csv(f"{prefix}protein.csv", index_label="id")
    sheet = {"status": np.array(["control", "case"])[is_case], "age": rng.normal(60, 9, n_rows)}
    pd.DataFrame(sheet, ids).to_csv(f"{prefix}sheet.csv", index_label="id")


def test_each_table_has_its_own_steps_and_its_own_figure(run):
    write_study("", 0)
    write_study("new_", 1)
    output = run(
        "select rna.csv protein.csv --samples sheet.csv --target status --keep age --size 2 --out o"
    )
    assert "42 samples, 69 features" in output
    result = Result.load("o")
    assert sorted(result.features) == ["age", "protein:g3"]
    rna, protein = result.tables
    assert ["per million" in " ".join(one.steps) for one in (rna, protein)] == [True, False]
    assert rna.added.alone < 0.75 < 0.9 < protein.added.alone
    assert protein.added.gain.low < 0.02 < rna.added.gain.value
    measures = result.associations["measure"]
    assert measures[["rna:g3", "protein:g3"]].tolist() == [
        "log2 fold change",
        "difference in means",
    ]
    run("predict o new_protein.csv new_rna.csv --samples new_sheet.csv --out both.csv")
    run("predict o new_protein.csv --samples new_sheet.csv --out one.csv")
    both, one = (
        pd.read_csv(name, index_col="sample").sort_index() for name in ("both.csv", "one.csv")
    )
    pd.testing.assert_frame_equal(both, one)
    assert (both["prediction"] == both["observed"]).mean() > 0.8


def test_tables_are_joined_by_id_and_never_by_position(tmp_path):
    first = pd.DataFrame({"id": list("abcd"), "x": [1.5, 2, 4, 3], "y": list("ppqq")})
    second = pd.DataFrame({"id": list("DCBE"), "x": [40.5, 30, 20, 9], "y": list("qqpp"), "z": 0.5})
    table = read_tables({"one": first, "two": second}, target="y", drop=["two:z"])
    assert table.X.to_dict("list") == {"one:x": [2, 4, 3], "two:x": [20, 30, 40.5]}
    assert table.y.tolist() == list("pqq")
    with pytest.raises(InputError, match=r"table two.*no sample ids"):
        read_tables({"one": first, "two": second[["x", "z"]]}, target="y")
    with pytest.raises(InputError, match="No sample is in all"):
        read_tables({"one": first, "two": second.assign(id=list("wxyz"))}, target="y")
