import inspect

import click
import numpy as np
import pandas as pd
import pytest

from featsift.cli.reading import reading_options
from featsift.errors import InputError
from featsift.io import read_table

MATRIX = "probe,Symbol,length,S1,S2,S3\np1,TP53,900,1,2,3\np2,TP53,70,4,5,6\np3,,80,7,8,9\n"
SHEET = "age,sample,class,sex\n63,S3,c,m\n61,S1,a,f\n62,S2,b,f\n"


@pytest.fixture
def read(tmp_path):
    def read(data=MATRIX, samples=SHEET, annotation=None, **options):
        files = {}
        for name, text in {"path": data, "samples": samples, "annotation": annotation}.items():
            if text:
                files[name] = tmp_path / name
                files[name].write_text(text)
        return read_table(**files, **{"target": "class"} | options)

    return read


@pytest.mark.parametrize(
    "data",
    [
        MATRIX,
        MATRIX.replace("p1", ",,bp,tpm,tpm,tpm\np1"),
        ",gene,S1,S2,S3\n1,p1,1,2,3\n2,p2,4,5,6\n3,p3,7,8,9\n",
        "p1,name,p2,p3\n1,S1,4,7\n2,S2,5,8\n3,S3,6,9\n",
    ],
)
def test_the_sheet_is_joined_by_id_either_way_round(read, data):
    table = read(data)
    assert table.y.to_dict() == {"S1": "a", "S2": "b", "S3": "c"}
    assert table.feature_names == ["p1", "p2", "p3"]
    assert table.X.to_numpy().tolist() == [[1, 4, 7], [2, 5, 8], [3, 6, 9]]


def test_features_may_be_named_by_numbers_or_in_a_later_column(read):
    assert read("nm,S1,S2\n900.5,1,2\n902,4,5\n").feature_names == ["900.5", "902"]
    table = read("S1,S2,gene\n5,2,p1\n1,5,p2\n3,3,p3\n")
    assert table.X.loc["S1"].to_dict() == {"p1": 5, "p2": 1, "p3": 3}


def test_sheet_columns_are_features_only_when_named(read):
    table = read(keep=["AGE", "sex", "tp53"])
    assert table.keep == ["p1", "p2", "age", "sex"]
    assert table.X.loc["S3"].tolist() == [3, 6, 9, 63, "m"]
    assert list(table.annotations.index) == table.feature_names
    assert read(expected_features=["p1", "age"]).X["age"].tolist() == [61, 62, 63]


def test_samples_in_one_file_only_are_listed(read):
    table = read(samples=SHEET.replace("S2", "S9"))
    assert table.sample_ids == ["S1", "S3"]
    assert "1 sample(s) of the data are not in the sheet and were left out: 'S2'." in table.notes
    assert "1 sample(s) of the sheet are not in the data: 'S9'." in table.notes


@pytest.mark.parametrize(
    ("header", "ids"),
    [
        ("X1.A,if.,b.c", ["1-A", "if", "b c"]),
        ("s1,s2,s3", ["S1", "S2", "S3"]),
        ("007,7,07", ["007", "7", "07"]),
        ("a-b,a b,a.b", ["a-b", "a b", "a.b"]),
        (r"bam/A.sorted.bam,B/Aligned.out.bam,d:\x\C.bam", ["A", "B", "C"]),
    ],
)
def test_ids_are_matched_as_tools_respell_them(read, header, ids):
    sheet = f"id,class\n{ids[2]},c\n{ids[0]},a\n{ids[1]},b\n"
    table = read(f"gene,{header}\ng,1,2,3\n", sheet)
    assert (table.sample_ids, table.y.tolist()) == (ids, ["a", "b", "c"])


@pytest.mark.parametrize(
    ("data", "sheet", "message"),
    [
        (MATRIX, SHEET.replace("S", "T"), "never by position"),
        (",g\n1,5\n2,7\n3,2\n", ",class\n1,a\n2,b\n3,c\n", "never by position"),
        (MATRIX, SHEET + "60,S1,b,m\n", "sheet cannot be told apart: 'S1', 'S1'"),
        (MATRIX.replace("S3", "S1"), SHEET, "data cannot be told apart"),
        ("g,a.b,a.b.1,c\ng,1,2,3\n", "id,class\na-b,x\na b,y\nc,x\n", "'a-b', 'a b'"),
        ("g,A,B\ng,1,2\n", "id,mate,class\nA,B,x\nB,A,y\n", "different ways.*sample_id="),
        ("id,A,B\nA,0,1\nB,2,0\n", "id,class\nA,x\nB,y\n", "features_in="),
    ],
)
def test_doubtful_joins_are_refused(read, data, sheet, message):
    with pytest.raises(InputError, match=message):
        read(data, sheet)


def test_options_settle_doubtful_joins(read):
    table = read("g,A,B\ng,1,2\n", "id,mate,class\nA,B,x\nB,A,y\n", sample_id="mate")
    assert table.y.tolist() == ["y", "x"]
    table = read("id,A,B\nA,0,1\nB,2,0\n", "id,class\nA,x\nB,y\n", features_in="rows")
    assert table.X.loc["A"].tolist() == [0, 2]


def test_a_copy_of_the_outcome_in_the_data_is_no_feature(read):
    assert read("id,g,Class\nS1,1,a\nS2,2,b\nS3,5,c\n").feature_names == ["g"]


def test_annotations_come_from_the_file_and_from_a_table(read):
    assert read().annotations["symbol"].fillna("").tolist() == ["TP53", "TP53", ""]
    platform = (
        "^PLATFORM = GPL1\n#ID = probe\n!platform_table_begin\nID\tGene Title\tGene Symbol\n"
        "p3\tmyc, a gene\tMYC\np1\t\t---\n!platform_table_end\n"
    )
    annotations = read(annotation=platform).annotations
    assert annotations["symbol"].tolist() == ["TP53", "TP53", "MYC"]
    assert annotations.loc["p3", "description"] == "myc, a gene"
    table = read(MATRIX.replace("p3", "ENSG01.4"), annotation="id,gene_name\nENSG01,MYC\n")
    assert table.annotations.loc["ENSG01.4", "symbol"] == "MYC"
    with pytest.raises(InputError, match="No column of the annotation file"):
        read(annotation="id,symbol\nq,MYC\n")


def test_excel_dates_are_pointed_out_and_left(read):
    table = read(MATRIX.replace("p1", "1-Mar"))
    assert "1-Mar" in table.feature_names
    assert "into dates or numbers: '1-Mar'" in table.notes[-1]


def test_raw_counts_can_be_scaled(read):
    counts = pd.DataFrame(np.random.default_rng(0).poisson([50, 100, 300], (60, 3)))
    counts = counts.add_prefix("g", axis=0).set_axis(["S1", "S2", "S3"], axis=1)
    data = counts.to_csv() + "__no_feature,9999,9999,9999\n"
    scaled = read(data, log_cpm=True, keep=["age"]).X
    assert scaled.pop("age").tolist() == [61, 62, 63]
    np.testing.assert_allclose(scaled, np.log2(1 + 1e6 * counts / counts.sum()).T)
    with pytest.raises(InputError, match="negative"):
        read((-counts).to_csv(), log_cpm=True)


def test_command_options_are_the_readers_keywords():
    command = click.command()(reading_options(lambda **reading: None))
    defaults = command.make_context("read", []).params
    keywords = inspect.signature(read_table).parameters
    assert defaults == {name: keywords[name].default for name in defaults}
    own = {
        "path",
        "target",
        "group",
        "time",
        "event",
        "batch",
        "where",
        "classes",
        "expected_events",
        "keep",
        "drop",
        "target_optional",
        "expected_features",
        "expected_shares",
        "expected_layout",
    }
    assert set(keywords) - set(defaults) == own
