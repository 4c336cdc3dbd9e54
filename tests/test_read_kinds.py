"""Kinds of file that are easy to misread without a word."""

import bz2
import datetime
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

from featsift import Result, select
from featsift.errors import InputError
from featsift.io import read_table
from featsift.result.storage import json_files

N = 12
IDS, LABELS = [f"S{i}" for i in range(N)], ["ill", "well"] * (N // 2)
VALUES = np.random.default_rng(0).normal(8, 1, (N, 3)).round(2)
VALUES[::2, 1] += 4
WIDE = pd.DataFrame(VALUES, columns=["g0", "g1", "g2"]).assign(dx=LABELS, sample=IDS)
GENES = WIDE.set_index("sample").drop(columns="dx").T.rename_axis("gene")
SHEET = WIDE[["sample", "dx"]]
LONG = WIDE.melt(["sample", "dx"], var_name="gene")


@pytest.fixture
def save(tmp_path):
    def save(content, name="data"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def read(save):
    def read(content, **options):
        files = {k: save(options[k], k) for k in ("samples", "annotation") if k in options}
        return read_table(save(content), **{"target": "dx"} | options | files)

    return read


def assert_clean(table):
    assert table.feature_names == ["g0", "g1", "g2"]
    np.testing.assert_allclose(table.X.loc[IDS], VALUES)
    assert table.y[IDS].tolist() == LABELS


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "X", "...1", "index", "No.", "id"])
@pytest.mark.parametrize("numbers", [np.arange(N) + 1, np.arange(N) * 3 // 2])
def test_row_numbers_never_join_or_name(read, name, numbers):
    def numbered(frame):
        return frame.set_axis(numbers[: len(frame)]).to_csv(index_label=name)

    data = WIDE.drop(columns="dx")
    # The numbers match in full, and the names in all but one.
    table = read(numbered(data), samples=numbered(SHEET[::-1].replace("S0", "S99")))
    assert table.y.to_dict() == dict(zip(IDS[1:], LABELS[1:], strict=True))
    assert table.feature_names == ["g0", "g1", "g2"]
    assert_clean(read(numbered(GENES.reset_index()), samples=SHEET))


def test_row_numbers_alone_are_no_ids_but_larger_numbers_are(read):
    data, sheet = WIDE[["g0", "g1", "g2"]], SHEET[["dx"]]
    with pytest.raises(InputError, match="never by position or row number"):
        read(data.drop(3).to_csv(), samples=sheet.drop(5).to_csv())
    assert read(data.assign(dx=LABELS)[::-2].to_csv()).sample_ids == list("123456")
    codes = 7001 + 13 * np.arange(N)
    table = read(data.set_axis(codes).to_csv(), samples=sheet.set_axis(codes)[::-1].to_csv())
    assert table.y.tolist() == LABELS
    with pytest.raises(InputError, match="No column of the annotation"):
        read("0,1,dx\n5,6,a\n", annotation=",symbol\n0,TP53\n1,MYC\n")


def test_a_failed_join_shows_both_sides(read):
    with pytest.raises(InputError, match=r"'S\d+', .*sheet's \('T0', 'T1'"):
        read(GENES.to_csv(), samples=SHEET.replace("S", "T", regex=True))


@pytest.mark.parametrize("quoting", [0, 2])
def test_r_row_names_before_an_empty_last_column(read, quoting):
    frame = WIDE.set_index("sample").assign(notes=np.nan)
    text = frame.to_csv(sep="\t", index_label=False, quoting=quoting).replace('\t""', "\t")
    assert read(text).X.loc["S1"].tolist()[:3] == VALUES[1].tolist()
    with pytest.raises(InputError, match="'age' may stand over 'A' or '61'"):
        read("age,dx,notes\nA,61,x,\nB,50,y,\n")


def test_escaped_quotes_folders_and_long_cells(read):
    notes = ['"a \\"b\\", c"', '"5\\""', '"C:\\runs\\"', "x;" * 70_000]
    text = "note,g,dx\n" + "".join(f"{note},{i},a\n" for i, note in enumerate(notes))
    found = read(text.replace(",3,a", ',3,"a"'), categorical="note").X
    assert found["note"].tolist() == ['a "b", c', '5"', "C:\\runs\\", notes[3]]


@pytest.mark.parametrize(
    "top",
    [
        "#Patient ID\tStatus\n#Identifier\tDiagnosis\n#STRING\tSTRING\n#1\t1\nPATIENT_ID\tdx\n",
        "#Patient\tStatus\nPATIENT_ID\tdx\n",
        "#SampleID\tdx\n#q2:types\tcategorical\n",
    ],
)
def test_the_header_among_comments(read, top):
    table = read(GENES.to_csv(), samples=top + SHEET.to_csv(sep="\t", header=False, index=False))
    assert_clean(table)
    assert len(table.notes) == 1


def test_small_numbers_and_long_ids_keep_their_digits(read):
    table = read("dx,v\na,0.0000000000000000015\nb,0.0000000000000012345\n")
    assert table.X["v"].tolist() == [1.5e-18, 1.2345e-15]
    frame = WIDE.assign(sample=2**60 + np.arange(N), cage=pd.array([2**60 + 1, None] * 6, "Int64"))
    for table in (
        read(frame.to_parquet(), group="cage"),
        read_table(frame, target="dx", group="cage"),
    ):
        assert table.sample_ids == [str(2**60 + i) for i in range(N)]
        assert table.groups.iloc[0] == str(2**60 + 1)


def test_one_column_of_commas_does_not_settle_the_points_of_another(read):
    with pytest.raises(InputError, match=r"'2\.345' may mark"):
        read('dx,visits,conc\na,"1,2",1.234\nb,"2,3",2.345\nb,"1,3",7\n')


def workbook(rows, merged=(), hidden=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    if hidden:
        old = book.create_sheet("old")
        old.sheet_state = "hidden"
        for row in hidden:
            old.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_workbook_cells_are_typed_merged_and_visible(read):
    rows = [
        [None, "A title"],
        [None, "patient", "Clinic", None, "Assay", None],
        [None, None, "dx", "visits", "conc", "seen"],
        [None, "P1", "ill", "1,2", 1.234, datetime.date(2024, 3, 1)],
        [None, None, None, "1,3", 2.345, datetime.datetime(2024, 3, 2, 8, 30)],
        [None, "P2", "well", "2,3", 17, datetime.date(2024, 3, 9)],
        [None, "A footnote"],
    ]
    merged = ["B1:F1", "B2:B3", "C2:D2", "E2:F2", "B4:B5", "C4:C5", "B7:F7"]
    table = read(workbook(rows, merged, [["dx", "conc"]] + [["x", 1]] * 200), group="patient")
    assert (table.groups.tolist(), table.y.tolist()) == (["P1", "P1", "P2"], ["ill", "ill", "well"])
    assert (table.feature_names, table.X["conc"].tolist()) == (
        ["visits", "conc"],
        [1.234, 2.345, 17],
    )
    rows = [["gene", *"ABCD"], ["dx", "ill", None, "well", None], ["g", 1, 2, 3, 4], [*"h5678"]]
    assert read(workbook(rows, ["B2:C2", "D2:E2"])).y.tolist() == ["ill", "ill", "well", "well"]


@pytest.mark.parametrize(
    "name",
    ["no_feature", "X__ambiguous", "_empty", "X_lowaqual", "N_unmapped", "CON__P1", "REV__Q2"],
)
def test_rows_that_are_no_measurements_are_left_out(read, name):
    table = read(GENES.to_csv() + name + ",9" * N + "\n", samples=SHEET)
    assert_clean(table)
    assert name in table.notes[-1]


def proteins():
    both = pd.concat(
        [3 * GENES.add_prefix("Intensity "), GENES.add_prefix("LFQ intensity ")], axis=1
    )
    both.loc["keratin"] = np.tile([90.0, 1.0], N)
    return both.assign(Peptides=[4, 2, 9, 1], **{"Potential contaminant": ["", "", "", "+"]})


def test_flagged_proteins_and_diagnostics_are_left_out(read):
    assert_clean(read(proteins().to_csv(), samples=SHEET))
    spacing = {"diagnostics_Image-original_Spacing": [0.7, 0.9] * (N // 2)}
    assert_clean(read(WIDE.assign(**spacing)))
    assert len(read(WIDE.assign(**spacing), keep=list(spacing)).feature_names) == 4


def test_a_subject_written_once_holds_for_the_rows_below(read):
    patients = [f"P{row // 2}" for row in range(N)]
    once = WIDE.assign(patient=[name * (row % 2 == 0) for row, name in enumerate(patients)])
    assert read(once).groups.tolist() == patients
    assert read(GENES.iloc[:, ::-1].to_csv(), samples=once).groups.tolist() == patients[::-1]
    assert read(WIDE.assign(patient=[*IDS[:8], "", "", "", "x"])).groups is None


def test_a_gene_named_like_the_outcome_gets_a_note(read):
    table = read(GENES.to_csv(), samples=SHEET.rename(columns={"dx": "g1"}), target="g1")
    assert table.feature_names == ["g0", "g2"]
    assert "same name: 'g1'" in table.notes[-1]


DAYS = pd.Series(pd.date_range("2024-03-11", periods=N // 2)).repeat(2).reset_index(drop=True)
SERIAL = 45362 + np.arange(N) // 2
DATE_FORMS = ["%d.%m.%Y", "%Y-%m-%d", "%m/%d/%y", "%d-%b-%y", "%B %d, %Y", "%Y-%m-%dT00:00:00"]


@pytest.mark.parametrize("form", [*DATE_FORMS, "%Y%m%d", None])
@pytest.mark.parametrize("has_units", [False, True])
def test_a_date_is_no_feature_unless_it_is_kept(read, form, has_units):
    frame = WIDE.assign(seen=DAYS.dt.strftime(form) if form else SERIAL)
    header, rows = frame.to_csv(index=False).split("\n", 1)
    text = f"{header}\n{'mg/l,mg/l,%,,,day' * has_units}\n{rows}"
    assert_clean(read(text))
    if form != "%Y%m%d":
        assert read(text, keep="seen").X["seen"].tolist() == SERIAL.tolist()


def test_dates_are_not_guessed(read):
    counts = pd.DataFrame({f"c{j}": SERIAL + j for j in range(6)})
    table = read(counts.assign(dx=LABELS, run_date=SERIAL, palmitate=SERIAL, steps_taken=SERIAL))
    assert table.feature_names == [*counts, "palmitate", "steps_taken"]
    gappy = read(WIDE.assign(seen=["NA", *SERIAL[1:]]), keep="seen")
    assert gappy.X["seen"].tolist()[1:] == SERIAL[1:].tolist()
    with pytest.raises(InputError, match="'01/02/2024' may come first or second"):
        read(WIDE.assign(seen="01/02/2024"), keep="seen")
    with pytest.raises(InputError, match="'1-Mar'"):
        read(WIDE.assign(g0=["1-Mar", *VALUES[1:, 0]]))


@pytest.mark.parametrize("labels", [["3.1", "3.10"], ["1", "01"]])
def test_classes_that_are_equal_as_numbers_stay_apart(read, labels):
    assert read(WIDE.assign(dx=labels * 6)).y.tolist() == labels * 6
    assert read(GENES.to_csv() + ",".join(["dx", *labels * 6])).y.tolist() == labels * 6
    assert read(WIDE.assign(dx=["1", "1.0", "2"] * 4)).y.tolist() == [1, 1, 2] * 4


def test_classes_that_look_the_same_are_the_same_or_refused(read):
    assert read(WIDE.assign(dx=["é", "e\u0301", "é\u200b", "x"] * 3)).y.nunique() == 2
    with pytest.raises(InputError, match="differ only"):
        read(WIDE.assign(dx=["ill", "ill.", "well"] * 4))


def test_codes_for_a_missing_outcome(read):
    def plink(phenotypes):
        rows = [f"F{i} I{i} 0 0 1 {value} {i % 3}\n" for i, value in enumerate(phenotypes)]
        return read("FID IID PAT MAT SEX dx rs1_A\n" + "".join(rows))

    assert plink([1, -9, 2, 0, 2]).y.to_dict() == {"I0": 1, "I2": 2, "I4": 2}
    assert plink([-1.5, -9, 0, 2.5]).y.tolist() == [-1.5, 0, 2.5]
    assert plink([1, 2, 1]).feature_names == ["SEX", "rs1_A"]
    assert read("g,dx\n1,4.5\n2,-999\n3,7\n").y.tolist() == [4.5, 7]
    assert read("g,dx\n1,-4.5\n2,-9\n3,7\n").y.tolist() == [-4.5, -9, 7]


def test_paired_labels_are_two_classes_in_pairs(read):
    table = read(WIDE.assign(dx=[sign * k for k in range(1, 7) for sign in (-1, 1)]))
    assert table.y.tolist() == [-1, 1] * 6
    assert table.groups.tolist() == list("112233445566")


@pytest.mark.parametrize(
    "frame",
    [
        LONG,
        LONG.assign(dx=LONG["dx"].where(LONG["gene"] == "g1")),
        LONG.sample(frac=1, random_state=0).sort_values("gene", kind="stable"),
        LONG.set_axis(["who", "dx", "what", "reading"], axis=1),
        LONG.rename(columns={"gene": "Assay", "value": "NPX"}).assign(
            OlinkID="OID" + LONG["gene"], LOD=np.arange(3 * N) / 7, Plate="P1"
        ),
    ],
)
def test_a_long_table_is_pivoted(read, frame):
    assert_clean(read(frame))
    assert_clean(read_table(frame, target="dx"))


def test_long_tables_with_gaps_sheets_and_faults(read):
    assert_clean(read(LONG.drop(columns="dx"), samples=SHEET))
    assert np.isnan(read(LONG.drop(1)).X.loc["S1", "g0"])
    assert read(LONG.drop(1), absent_as_zero=True).X.loc["S1", "g0"] == 0
    with pytest.raises(InputError, match="'S1' has more than one 'g0'"):
        read(pd.concat([LONG, LONG[1:2]]))
    with pytest.raises(InputError, match="'S0' has more than one 'dx'"):
        read(LONG.assign(dx=["well", *LONG["dx"][1:]]))
    two = LONG.rename(columns={"value": "first"}).assign(second=np.arange(3 * N) / 7)
    with pytest.raises(InputError, match="any of 'first', 'second'"):
        read(two)
    assert_clean(read(two, drop="second"))


def test_repeated_measures_and_screens_are_not_long(read):
    visits = WIDE.assign(sample=np.repeat(IDS[:6], 2), dx=sorted(LABELS), visit=["pre", "post"] * 6)
    assert read(visits).X.shape == (N, 4)
    screen = LONG.assign(dx=LONG["value"] > 8).rename(columns={"gene": "compound"})
    assert len(read(screen).y) == 3 * N


def geo(*lines):
    def line(tag, form):
        cells = (form.format(id=name, dx=dx) for name, dx in zip(IDS, LABELS, strict=True))
        return "\t".join([f"!Sample_{tag}", *cells]) + "\n"

    return "".join(line(*one) for one in [("geo_accession", "GSM{id}"), *lines])


@pytest.mark.parametrize(
    "cell", ["Status: {dx}", "age: 40; Status: {dx}", "Status: {dx}, at: 10:30", "a=1;Status={dx}"]
)
def test_geo_characteristics_outrank_and_any_line_may_hold_the_ids(read, cell):
    lines = [("status", "Public"), ("description", "counts.tsv"), ("description", "{id}")]
    sheet = geo(*lines, ("characteristics_ch1", cell))
    assert_clean(read(GENES.to_csv(), samples=sheet, target="status"))


@pytest.mark.parametrize(
    ("text", "column"),
    [
        (
            "^SERIES = GSE1\n!platform_table_begin\nID\tGene Symbol\ng1\tMYC\n!platform_table_end\n"
            "^SAMPLE = GSM1\n!sample_table_begin\nID_REF\tVALUE\tCALL\ng1\t2\tP\n",
            None,
        ),
        ("ID\tgene_assignment\ng1\tNM_1 // MYC // a gene // 8q24 /// NM_2 // X\ng2\t---\n", None),
        ("probe,symbol,hugo\ng1,old,MYC\n", "hugo"),
    ],
)
def test_symbols_from_platform_files(read, text, column):
    table = read(WIDE, annotation=text, annotation_column=column)
    assert table.annotations["symbol"].dropna().to_dict() == {"g1": "MYC"}


def test_arff_as_weka_reads_it(read):
    table = read(
        "@relation r\n@attribute\t'a b'\tinteger [0,9] % note\n@attribute seen date yyyy-MM-dd\n"
        "@attribute grade {poorly formed, 'it\\'s 5%'}\n@attribute dx {EU,NA}\n@data\n"
        "0.39,2024-03-01,poorly formed,NA % note\n'2'\t2024-03-02\t'it\\'s 5%'\tEU\n"
    )
    assert table.X.to_dict("list") == {"a b": [0.39, 2], "grade": ["poorly formed", "it's 5%"]}
    assert table.y.tolist() == ["NA", "EU"]
    declared = WIDE.assign(dx=pd.Categorical(["NA", "EU"] * 6))
    assert read(declared.to_parquet()).y.tolist() == ["NA", "EU"] * 6


def test_numeric_cls_with_several_profiles(read):
    cls = "# numeric\n# time\n" + "1 " * N + "\n#dx\n" + " ".join(map(str, VALUES[:, 0])) + "\n"
    assert read(GENES.to_csv(), samples=cls).y.tolist() == VALUES[:, 0].tolist()


def zipped(content, names=("a.csv", "__MACOSX/._a.csv")):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_any_format_may_be_packed(read, pack):
    WIDE.to_feather(feather := io.BytesIO())
    for content in WIDE.to_csv(index=False).encode(), feather.getvalue():
        assert_clean(read(pack(content)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"%%MatrixMarket matrix coordinate\n", "Matrix Market.*Save its table"),
        (gzip.compress(b"X\n\0\0\0\3"), "R data file"),
        (zipped("x", ["a.csv", "b.csv"]), "'a.csv', 'b.csv'. Unpack"),
        (WIDE.to_parquet()[:-9], "as Parquet"),
        (gzip.compress(b"a,dx\n" + b"1,0\n" * 10_000_100, 1), "too many rows"),
    ],
    ids=["mtx", "rds", "zip", "parquet", "rows"],
)
def test_refusals_name_the_format_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr("featsift.io.formats.detect.MAX_LINE", 1000)
    with pytest.raises(InputError, match="Line 2 is too long"):
        read("a,dx\n" + "1," * 1000)


def test_mat_variables_are_found_listed_or_refused(tmp_path):
    path, cells = tmp_path / "a.mat", np.array([[1], [0]] * 6, dtype=object)
    savemat(path, {"fea": VALUES, "other": sparse.csc_array(VALUES), "gnd": cells})
    with pytest.raises(InputError, match=r"'fea \(12, 3\)', 'other.*layer="):
        read_table(path)
    assert read_table(path, layer="fea").y.tolist() == [1, 0] * 6
    content = bytearray(path.read_bytes())
    content[176] = 0  # The type of the first matrix's numbers, which SciPy does not check.
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"MATLAB.*damaged"):
        read_table(path)


@pytest.mark.parametrize("kind", ["char", "cell"])
def test_mat_73_text_and_sparse(tmp_path, kind):
    matrix, codes = sparse.csc_array(VALUES), np.array([[66, 77] * 6], "u2")
    with pytest.importorskip("h5py").File(path := tmp_path / "a.mat", "w", userblock_size=512) as f:
        f["X/data"], f["X/ir"], f["X/jc"] = matrix.data, matrix.indices, matrix.indptr
        f["X"].attrs["MATLAB_sparse"] = N
        texts = [f.create_dataset(f"#refs#/{i}", data=codes[:, [i]]) for i in range(N)]
        f["Y"] = codes if kind == "char" else [[text.ref for text in texts]]
        for item in texts if kind == "cell" else [f["Y"]]:
            item.attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    table = read_table(path)
    assert (table.y.tolist(), table.X.toarray().tolist()) == (["B", "M"] * 6, VALUES.tolist())


EUROPEAN = {"sep": "\t", "decimal": ",", "index": False}


@pytest.mark.filterwarnings("ignore::featsift.Notice")
@pytest.mark.parametrize(
    ("old", "options", "new"),
    [
        (LONG, {}, LONG[LONG["sample"] == "S0"].drop(columns="dx")),
        (proteins().to_csv(), {"samples": SHEET}, proteins().filter(regex="S0|Pep").to_csv()),
        (WIDE.to_csv(**EUROPEAN), {}, WIDE[:1].to_csv(float_format="%.3f", **EUROPEAN)),
        (WIDE, {}, WIDE[:1].rename(columns=str.upper).T.to_csv(header=["S0"])),
        (
            WIDE.to_csv(index=False).encode("utf-16"),
            {"encoding": "utf-16"},
            WIDE[:1].to_csv(index=False).encode("utf-16"),
        ),
        (
            WIDE.to_csv(index=False, header=False),
            {"no_header": True, "target": "x4"},
            WIDE[:1].to_csv(index=False, header=False),
        ),
    ],
    ids=["long", "quantity", "decimal", "respelled", "encoding", "no header"],
)
def test_predict_reads_as_select_did(save, tmp_path, old, options, new):
    quick = {"method": "anova", "model": "linear", "prepare": "none", "evaluate": False}
    sheet = {"samples": save(SHEET, "sheet")} if "samples" in options else {}
    result = select(
        save(old), n_features_to_select=1, **quick, **{"target": "dx"} | options | sheet
    )
    (tmp_path / "result.json").write_bytes(json_files(result)["result.json"])
    found = Result.load(tmp_path).predict_cohort(save(new, "new")).predictions
    expected = result.predict_cohort(pd.DataFrame({result.features[0]: VALUES[:1, 1]})).predictions
    pd.testing.assert_frame_equal(found.iloc[:, 1:4], expected.iloc[:, 1:4])
