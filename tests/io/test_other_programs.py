"""Files that other programs write give the clean table, or a message with the cause."""

import datetime
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal
from scipy.io import savemat

from shrinkpath import scan
from shrinkpath.tables import read_svmlight, read_table

TABLE = {"a": [1.5, -2.0, 0.25], "b": [10, 20, 40]}


def read(content, **options):
    content = content.encode() if isinstance(content, str) else content
    return read_table(io.BytesIO(content), **options).to_dict(as_series=False)


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def savetxt(**options):
    return written(lambda file: np.savetxt(file, pd.DataFrame(TABLE), **options))


def workbook(rows, **cells):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(rows):
            for j, cell in enumerate(row):
                if str(cell).startswith("#"):
                    sheet.write_formula(i, j, "=1/0", None, cell)
                else:
                    sheet.write(i, j, cell)
        for place, cell in cells.items():
            sheet.write(place, cell)
    return file.getvalue()


WRITTEN = {
    "write.table": '"a" "b"\n"1" 1.5 10\n"2" -2 20\n"3" 0.25 40\n',
    "write.table with commas": '"a","b"\n"x",1.5,10\n"y",-2,20\n"z",0.25,40\n',
    "write.table with tabs": "a\tb\n7\t1.5\t10\n2\t-2\t20\n3\t0.25\t40\n",
    "to_string": pd.DataFrame(TABLE).to_string(),
    "savetxt": savetxt(header="a b"),
    "savetxt with commas": savetxt(header="a,b", delimiter=","),
    "savetxt with tabs": savetxt(header="a\tb", delimiter="\t"),
    "psql": "  a   | b\n------+----\n  1.5 | 10\n   -2 | 20\n 0.25 | 40\n(3 rows)\n\n",
    "psql unaligned": "a|b\n1.5|10\n-2|20\n0.25|40\n(3 rows)\n",
    "mysql": "+---+---+\n| a | b |\n+---+---+\n| 1.5 | 10 |\n| -2 | 20 |\n| 0.25 | 40 |\n+---+---+\n",
    "sqlite": "a     b\n----  --\n1.5   10\n-2    20\n0.25  40\n",
    "markdown": "| a | b |\n|---:|:---|\n| 1.5 | 10 |\n| -2 | 20 |\n| 0.25 | 40 |\n",
}


@pytest.mark.parametrize("name", WRITTEN)
def test_text_from_other_programs(name, tmp_path):
    content = WRITTEN[name]
    (tmp_path / "t").write_bytes(content.encode() if isinstance(content, str) else content)
    assert read(content) == scan(tmp_path / "t").collect().to_dict(as_series=False) == TABLE


def test_aligned_columns_with_a_tab_before_the_last():
    assert list(read('18.0   8   307.0\t"ford torino"\n15.0   6   350.0\t"amc"\n').values()) == [
        [18, 15],
        [8, 6],
        [307, 350],
        ["ford torino", "amc"],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("low,red,yes\nhigh,red,no\nlow,blue,yes\n", "header=False"),
        ("y,y,n\nn,a,b\n", "header=False"),
        ("a,b\n1,2,5\n2,3,5\n", "row names"),
        ("a,b\n1,2\n2,.a\n3,4\n", "missing_values="),
        (written(pd.DataFrame(TABLE).to_stata), "Stata"),
        (written(pd.DataFrame(TABLE).to_feather), "Feather"),
        (written(pd.DataFrame(TABLE).to_pickle), "pickle"),
        (written(lambda file: savemat(file, TABLE)), "MATLAB"),
        (written(lambda file: np.save(file, np.eye(2))), "NumPy"),
        (gzip.compress(b"X\n\0\0\0\3"), "R data"),
        (pd.DataFrame(TABLE).to_json(orient="records"), "JSON"),
    ],
    ids=lambda value: ascii(value)[:16],
)
def test_the_cause_is_named(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([7, 3, 5]),
        pd.Index([7, 3, 5], name="row"),
        pd.Index([7, 3, 5], name="a"),
        pd.RangeIndex(3, name="row"),
        pd.MultiIndex.from_arrays([list("xyz"), [4, 2, 1]], names=["row", None]),
    ],
)
def test_a_pandas_index_is_left_out(index, tmp_path):
    pd.DataFrame(TABLE, index).to_parquet(path := tmp_path / "t.parquet")
    for table in (read_table(path), scan(path).collect()):
        assert table.to_dict(as_series=False) == TABLE


def test_partition_columns_are_those_of_polars(tmp_path):
    folder = tmp_path / "run=1" / "hv"
    folder.parent.mkdir()
    keys = {"g": ["a b/c", None, "d"], "k": [1, 10, 2], "day": ["2020-01-02"] * 3}
    pd.DataFrame(TABLE | keys).to_parquet(folder, partition_cols=list(keys))
    (folder / "_SUCCESS").touch()
    expected = pl.scan_parquet(folder).collect()
    for given in (folder, folder / "**" / "*.parquet", folder / "g=*" / "*" / "*" / "*"):
        assert_frame_equal(read_table(given), expected)
        assert_frame_equal(scan(given).collect(), expected)
    assert_frame_equal(scan(sorted(folder.rglob("*.parquet"))).collect(), expected)
    assert_frame_equal(scan(folder, drop=["a", "b"]).collect(), expected.drop("a", "b"))


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["1.234", 2.5], {"decimal": ","}),
        (["1,5", 1.234], {}),
        (["#N/A", 2, "NA", "-"], {}),
        (["None", "NULL", "Brick"], {}),
        ([datetime.date(2020, 1, 2), datetime.date(2021, 3, 4)], {}),
        ([True, False], {}),
        (["007", 1e300, 1 / 3, 0], {}),
    ],
)
def test_workbook_cells_are_those_of_the_csv(cells, options):
    lines = [str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in cells]
    csv = "x;y\n" + "".join(f"{line};1\n" for line in lines)
    assert read(workbook([["x", "y"], *([cell, 1] for cell in cells)]), **options) == read(csv, **options)


def test_an_error_in_a_workbook_is_not_missing():
    content = workbook([["x", "y"], [1, 1], ["#DIV/0!", 2], [3, 3]])
    with pytest.raises(ValueError, match="row 1 has '#DIV/0!'"):
        read(content)
    assert read(content, missing_values="#DIV/0!")["x"] == [1, None, 3]


def test_codes_for_missing_match_by_value(tmp_path):
    table = pl.DataFrame({"n": [-200, 1, 2], "x": [0.5, -200.0, -99.9], "s": ["p", "-200", "refused"]})
    table = pl.concat([table, table.with_columns(s=pl.lit("q"))])
    table.write_csv(tmp_path / "point")
    table.write_csv(tmp_path / "comma", separator=";", decimal_comma=True, float_precision=1)
    table.cast({"x": pl.Float32, "s": pl.Categorical}).write_parquet(tmp_path / "parquet")
    codes = [-200, "-99.9", "refused"]
    expected = {"n": [None, 1, 2] * 2, "x": [0.5, None, None] * 2, "s": ["p", None, None, *"qqq"]}
    assert read(workbook([table.columns, *table.rows()]), missing_values=codes) == expected
    for path in tmp_path.iterdir():
        for own in (read_table(path, missing_values=codes), scan(path, missing_values=codes).collect()):
            assert own.to_dict(as_series=False) == expected
    assert read("a,b\n-200,-200\n1,2\n", missing_values=-200) == {"a": [None, 1], "b": [None, 2]}


def test_a_small_file_cannot_ask_for_a_huge_table():
    with pytest.raises(ValueError, match="XFD1048576"):
        read(workbook([["x"], [1]], XFD1048576=" "))
    assert read(workbook([["x"], [1]], Z500=" ")) == {"x": [1]}
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", " " * 10**7)
    with pytest.raises(ValueError, match="unpacks to"):
        read(file.getvalue())
    with pytest.raises(ValueError, match="index 2,000,000,000"):
        read_svmlight(io.BytesIO(b"1 1:2 2000000000:1\n"))


def test_short_files_settle_the_types_together(tmp_path):
    lines = ["1,,1,\n", "2,yes,a,true\n3,no,b,false\n", ""]
    for number, own in enumerate(lines):
        (tmp_path / f"{number}.csv").write_text("a,y,g,t\n" + own)
    assert read_table(tmp_path).to_dict(as_series=False) == read("a,y,g,t\n" + "".join(lines))


def test_a_cell_of_two_numbers_stays_whole_between_tabs():
    content = "id\tplace\ty\n1\t12.5 40.1\t3\n2\t13.5 41.1\t4\n3\t14.5 42.1\t4\n"
    assert read(content, text="place")["place"] == ["12.5 40.1", "13.5 41.1", "14.5 42.1"]
