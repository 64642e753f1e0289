import gzip
import io
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from shrinkpath.features.learning import learn
from shrinkpath.io.cells import type_cells
from shrinkpath.io.delimited import TextFile
from shrinkpath.io.files import read_svmlight
from shrinkpath.io.reading import Reading
from shrinkpath.io.source import Source
from shrinkpath.tables import read_table

CLEAN = "town,size,price\nKöln,1200,1.5\nBad Ems,85,-2.25\nKöln,,30\n"
EXPECTED = {"town": ["Köln", "Bad Ems", "Köln"], "size": [1200, 85, None], "price": [1.5, -2.25, 30.0]}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
LONG = "x,y\n" + "1,2\n" * 300


def read(content, **options):
    content = content.encode() if isinstance(content, str) else content
    return read_table(io.BytesIO(content), **options).to_dict(as_series=False)


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", " , "),
    "quotes after a space": CLEAN.replace(",85", ', "85"'),
    "blank rows": "\n" + CLEAN.replace("\nBad", "\n\n,,\n  \nBad") + "\n\n",
    "title": "Prices\n\n" + CLEAN,
    "padded title": "Prices,,\n,,\n" + CLEAN,
    "excel separator line": "sep=;\n" + GERMAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": CLEAN.replace("price", "price,"),
    "decimal commas": GERMAN,
    "thousands with points": GERMAN.replace("1200", "1.200"),
    "thousands with spaces": GERMAN.replace("1200", "1\u202f200"),
    "thousands with commas": CLEAN.replace("1200", '"1,200"'),
    "typeset minus": CLEAN.replace("-", "\u2212"),
    "aligned": 'town   size  price\n Köln  1200\t1.5\n"Bad Ems" 85 -2.25 \nKöln NA 30\n',
    "wide digits": CLEAN.replace("85", "\uff18\uff15"),
    "gzip": gzip.compress(CLEAN.encode()),
    **{f"missing as {word}": CLEAN.replace(",,", f",{word},") for word in ("NA", "n/a", "?", "-", "NULL")},
}


@pytest.mark.parametrize("name", SAME)
def test_files_as_people_save_them(name):
    assert read(SAME[name]) == EXPECTED


REFUSED = [
    (CLEAN.encode("cp1252"), "encoding='cp1252'", {"encoding": "cp1252"}),
    (CLEAN.encode("utf-16"), "encoding='utf-16'", {"encoding": "utf-16"}),
    (gzip.compress(GERMAN.encode("cp1252")), "encoding=", {"encoding": "cp1252"}),
    ("Exported,today\n\n" + CLEAN, "skip_rows=2", {"skip_rows": 2}),
    ("Exported,today,\n" + CLEAN, "skip_rows", {"skip_rows": 1}),
]


@pytest.mark.parametrize(("content", "message", "options"), REFUSED)
def test_the_option_in_the_message_fixes_the_file(content, message, options):
    with pytest.raises(ValueError, match=message):
        read(content)
    assert read(content, **options) == EXPECTED


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [
        ('a,b\n"1,234",1\n', 1234, 1.234),
        ("a;b\n1.234;1\n", 1.234, 1234),
        ("a\tb\n1.234\t1\n987\t1\n", 1.234, 1234),
    ],
)
def test_an_unclear_decimal_mark_is_not_guessed(content, point, comma):
    with pytest.raises(ValueError, match="decimal="):
        read(content)
    assert read(content, decimal=".")["a"][0] == point
    assert read(content, decimal=",")["a"][0] == comma


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LONG + "1,about 2\n", "'y' holds numbers, but row 300 has 'about 2'"),
        (LONG + "1,#DIV/0!\n", "row 300 has '#DIV/0!'"),
        (LONG + "1\n1,2\n", "line 302 has 1 cells"),
        (LONG + "1,2,3\n", "line 302 has 3 cells"),
        (LONG + '1,"2\n1,2\n', "quotation mark in the row at line 302"),
        ("x,y\n1,$5\n2,$6\n3,$7\n", r"row 0 has '\$5'"),
        ("x,y\n1,5 kg\n2,6 kg\n3,7 kg\n", "row 0 has '5 kg'"),
        ("x,y\nm,kg\n1,2\n3,4\n", "row of units"),
        ("x,y\na,1\nb,2\nTotal,3\n", "totals"),
        ("y\n1,5\n2,5\n", "right separator"),
        ("x,x\n1,2\n", "More than one column is named 'x'"),
        ("0,1,2\n5,3,8\n", "header=True or header=False"),
        ("7,oops,2\n5,3,8\n", "header=True or header=False"),
        ("x,y\n", "no rows"),
        ("", "no rows"),
        (gzip.compress(LONG.encode())[:-9], "gzip file is damaged"),
        (b"PAR1 and no more", "Parquet file is damaged"),
        (b"PK\x03\x04 and no more", "workbook"),
    ],
    ids=lambda value: ascii(value)[-24:],
)
def test_a_faulty_file_is_refused_with_its_cause(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_later_rows_can_widen_a_type():
    table = read(LONG + "2.5,NA\n")
    assert (table["x"][-1], table["y"][-2:]) == (2.5, [2, None])


def test_headers():
    assert read("1 a\n2 b\n") == {"column_1": [1, 2], "column_2": ["a", "b"]}
    assert read("4,NA\n2,3\n") == {"column_1": [4, 2], "column_2": [None, 3]}
    assert read("\uff14,1,\n2,3,\n") == {"column_1": [4, 2], "column_2": [1, 3]}
    assert read("4,\n", numbers=["column_2"]) == {"column_1": ["4"], "column_2": [None]}
    assert read("900,y\n2,3\n") == {"900": [2], "y": [3]}
    assert read(",y\n0,3\n") == {"column_1": [0], "y": [3]}
    assert read("0,1\n5,3\n", header=True) == {"0": [5], "1": [3]}
    assert read("a,b\n", header=False) == {"column_1": ["a"], "column_2": ["b"]}
    assert read("floor area\n3\n4\n") == read("floor area\n3\n4\n", separator=",") == {"floor area": [3, 4]}
    assert read("floor area\n3\n") == {"floor area": [3]}


def test_text_columns():
    table = read("a,b,c,d\n1,None,1Story,TRUE\n2,NA,2Story,false\n3+,Brick,1.5Fin,\n", text=["a"])
    assert table == {
        "a": ["1", "2", "3+"],
        "b": ["None", None, "Brick"],
        "c": ["1Story", "2Story", "1.5Fin"],
        "d": [True, False, None],
    }


def test_every_row_alone_encodes_as_it_did_in_training():
    header, *rows = ["code,region,flag,x", "01,NA,T,1", "1,EU,F,", "A7,,T,2.5", "B,None,true,NA", "C,EU,F,4"]
    train = read_table(io.BytesIO("\n".join([header, *rows]).encode()))
    encoding = learn(train)
    for row, expected in zip(rows, encoding.transform(train), strict=True):
        new = read_table(io.BytesIO(f"{header}\n{row}".encode()), numbers=encoding.number_columns)
        np.testing.assert_array_equal(encoding.transform(new)[0], expected)


def test_random_tables_survive_writing_and_reading():
    rng = np.random.default_rng(0)
    words = ["a b", "c,d", "e;f", 'g"h', "i\nj", "k|l", "é", None]
    for _ in range(60):
        n = int(rng.integers(1, 150))
        columns = [
            pl.Series("x", rng.normal(size=n) * 10.0 ** rng.integers(-8, 8)),
            pl.Series("n", rng.integers(-(2**62), 2**62, n)),
            pl.Series("s", ["w", *rng.choice(words, n - 1)], pl.String),
        ]
        frame = pl.DataFrame([columns[index] for index in rng.permutation(3)])
        separator = str(rng.choice([",", ";", "\t"]))
        content = frame.write_csv(separator=separator, decimal_comma=separator == ";")
        assert read(content) == frame.to_dict(as_series=False)


def test_batches_follow_the_same_rules(monkeypatch):
    monkeypatch.setattr("shrinkpath.io.delimited._BATCH_CELLS", 3)
    content = ("Prices\n" + GERMAN.replace("Bad Ems", "NA")).encode()
    file = TextFile.settle(Source(content), reading := Reading(text=["town"], numbers=["size", "price"]))
    parts = [type_cells(part, reading, file.layout.decimal) for part in file.batches()]
    assert len(parts) > 2
    assert pl.concat(parts, how="vertical_relaxed").to_dict(as_series=False) == read(content)


def test_paths_standard_input_and_parquet(tmp_path, monkeypatch):
    path = tmp_path / "prices [1].csv.gz"
    path.write_bytes(SAME["gzip"])
    assert read_table(path).to_dict(as_series=False) == EXPECTED
    read_table(path).write_parquet(tmp_path / "p")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((tmp_path / "p").read_bytes())))
    assert read_table("-").to_dict(as_series=False) == EXPECTED
    with pytest.raises(ValueError, match=r"absent\.csv.*No such file"):
        read_table(tmp_path / "absent.csv")


def test_workbooks(tmp_path):
    path = tmp_path / "book.xlsx"
    values = [1 / 3, 1.2345678901234e-12, 1.234]
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet("good")
        sheet.write("B2", "A title")
        sheet.write_column("B4", ["x", *values])
        sheet.write_column("C4", ["code", "01", 2, "NA"])
        book.add_worksheet("bad").write_column("A3", ["x", *range(2000), "oops"])
    with pytest.raises(ValueError, match=r"'good', 'bad'\. Choose one with sheet="):
        read_table(path)
    for options in ({"sheet": "good"}, {"sheet": 1, "skip_rows": 3}, {"sheet": "1", "decimal": ","}):
        table = read_table(path, text=["code"], **options)
        np.testing.assert_allclose(table["x"], values, rtol=1e-15)
        assert table["code"].to_list() == ["01", "2", None]
    with pytest.raises(ValueError, match="row 2000 has 'oops'"):
        read_table(path, sheet="bad")


def test_svmlight_columns_do_not_depend_on_the_rows():
    X, y = read_svmlight(io.BytesIO(gzip.compress(b"1 0:2 2:3\n-1 1:4\n")))
    assert (X.toarray().tolist(), y.tolist()) == ([[2, 0, 3], [0, 4, 0]], [1, -1])
    assert read_svmlight(io.BytesIO(b"0 1:4 9:1\n"), n_features=3)[0].toarray().tolist() == [[0, 4, 0]]
    with pytest.raises(ValueError, match="index:value"):
        read_svmlight(io.BytesIO(CLEAN.encode()))


@pytest.mark.parametrize(
    ("name", "shape", "text_columns", "missing"),
    [
        ("winequality-red.csv", (1599, 12), 0, 0),
        ("diabetes.data", (442, 11), 0, 0),
        ("saheart.csv", (462, 11), 1, 0),
        ("credit.csv", (400, 12), 4, 0),
        ("hitters.csv", (322, 20), 3, 59),
        ("ames.csv.gz", (2930, 82), 43, 15_749),
    ],
)
def test_public_data(data, name, shape, text_columns, missing):
    table = read_table(data / name)
    assert table.shape == shape
    assert (table.dtypes.count(pl.String), sum(table.null_count().row(0))) == (text_columns, missing)
    assert set(table.columns) - set(learn(table).columns) <= {"row.names", "ID", "Order", "PID"}


@pytest.mark.parametrize("name", ["crime.txt", "ch7_data_crime.txt"])
def test_crime_text_files(data, name):
    np.testing.assert_array_equal(read_table(data / name), np.loadtxt(data / name))


def test_reading_a_csv_file_loads_no_slow_library():
    code = (
        "import io, sys; from shrinkpath.tables import read_table\n"
        "from shrinkpath.features.learning import learn; from shrinkpath.io.frames import is_frame\n"
        "assert not is_frame([]) and not {'polars', 'narwhals'} & set(sys.modules)\n"
        "before = set(sys.modules); table = read_table(io.BytesIO(b'a,b\\n1,x\\n'))\n"
        "learn(table).transform(table)\n"
        "print({'pandas', 'pyarrow', 'sklearn', 'scipy', 'fastexcel'} & (set(sys.modules) - before))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_small_file_with_a_vast_number_of_empty_columns_is_refused():
    with pytest.raises(ValueError, match="nearly all of its 300,002 columns are empty"):
        read_table(io.BytesIO(b"".join(row + b"," * 300_000 + b"\n" for row in (b"a,y", b"1,2", b"3,5"))))
    with pytest.raises(ValueError, match="index 4,900,000 asks for that many"):
        read_svmlight(io.BytesIO(b"1 1:2 4900000:1\n" * 50))
