"""A file as people save it gives the same documents as a clean one, or a message that names the cause."""

import gzip
import io

import pandas as pd
import pytest

from hitopic._command.rows import Settings, groups, periods, read_first

CLEAN = 'Id,Text,Score,Day\n007,"Café, très ""bon""",4.5,2024-01-31\n008,"two\nlines",1234.5,2024-02-01\n'
GERMAN = 'Id;Text;Score;Day\n007;"Café, très ""bon""";4,5;31.01.2024\n008;"two\nlines";1.234,5;01.02.2024\n'
CLEAN, GERMAN = CLEAN + "009,NA,,\n", GERMAN + "009;NA;;\n"
EXPECTED = pd.DataFrame(
    {
        "Id": ["007", "008", "009"],
        "Text": ['Café, très "bon"', "two\nlines", "NA"],
        "Score": [4.5, 1234.5, None],
        "Day": pd.to_datetime(["2024-01-31", "2024-02-01", None]),
    },
    index=[1, 2, 3],
)


def read(folder, content, name="data.csv", **options):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_first(folder / name, Settings("title", **{"text": "Text"} | options))[0]


def workbook():
    with pd.ExcelWriter(file := io.BytesIO(), engine="xlsxwriter") as writer:
        pd.DataFrame({"About": ["An export"]}).to_excel(writer, sheet_name="Cover", index=False)
        EXPECTED.to_excel(writer, sheet_name="Data", index=False, startrow=2, startcol=1)
        writer.sheets["Data"].write(0, 0, "Reviews of 2024")
    return file.getvalue()


FORMS = {
    "clean.csv": CLEAN,
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "wide.csv": CLEAN.encode("utf-16"),
    "zipped.csv.gz": gzip.compress(CLEAN.encode()),
    "german.csv": "sep=;\n" + GERMAN,
    "titled.csv": "Text\nExported today, by me\n\n" + CLEAN.replace("\n008", "\n,,,\n\n008"),
    "joined.csv": CLEAN.replace("\n008", "\nId,Text,Score,Day\n008"),
    "tabs.tsv": EXPECTED.to_csv(sep="\t", index=False),
    "lines.jsonl": EXPECTED.to_json(orient="records", lines=True, date_format="iso"),
    "list.json": EXPECTED.to_json(orient="records", date_format="iso"),
    "table.parquet": EXPECTED.reset_index(drop=True).to_parquet(),
    "book.xlsx": workbook(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_table(tmp_path, name):
    rows = read(tmp_path, FORMS[name], name, text="text", outcome=" SCORE", date="day")
    pd.testing.assert_frame_equal(rows, EXPECTED, check_dtype=False)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"line 2 .* --encoding cp1252"):
        read(tmp_path, CLEAN.encode("cp1252"))
    assert read(tmp_path, CLEAN.encode("cp1252"), encoding="cp1252")["Text"][1] == EXPECTED["Text"][1]


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("one.csv", 'Text\n"Good" value\nslow, late\n', "Text"),
        ("bare.tsv", 'n\tText\n1\t"Good" value\n2\tslow, late\n', "Text"),
        ("lines.txt", '"Good" value\n\nslow, late\n', None),
    ],
)
def test_files_without_quoting(tmp_path, name, content, text):
    assert read(tmp_path, content, name, text=text).iloc[:, -1].tolist() == ['"Good" value', "slow, late"]


def test_a_folder_and_its_paragraphs(tmp_path):
    (tmp_path / "old").mkdir()
    files = {"a.txt": "one\nline\n\ntwo", "old/b.TXT": "three\nfour", "c.png": "no", ".d.txt": "no"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    rows, _ = read_first(tmp_path, Settings("title", None, paragraphs=True))
    assert rows["text"].tolist() == ["one\nline", "two", "three", "four"]
    assert rows["folder"].tolist() == [".", ".", "old", "old"]
    assert rows.index.tolist() == [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "it is empty"),
        ("a.csv", "Title\n\nId,Body\n1,a\n2,b\n", r"no column 'Text' .* Its columns are: 'Id', 'Body'"),
        ("a.csv", "Id,Text\n1,\n", "No row has a text"),
        ("a.csv", "Id,Text,Text\n1,a,b\n", "several columns 'Text'"),
        ("a.csv", "Id,Text\n1,a\n2,b, c\n", "line 3 has 3 cells, but the header has 2"),
        ("a.csv", 'Id,Text\n1,"a\n2,b\n', "line 2 has a stray or unclosed quote"),
        ("a.jsonl", '{"Text": "a"}\n{"Text": \n', "line 2 is not valid JSON"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], "Cannot read"),
        ("a.xlsx", workbook()[:500], "Cannot read"),
    ],
    ids=range(9),
)
def test_a_bad_file_names_its_fault(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content, name)


def column(folder, cells, option, **options):
    content = "Text\tValue\n" + "".join(f"a\t{cell}\n" for cell in cells.split("|"))
    return read(folder, content, **{option: "Value"}, **options)["Value"].dropna()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1,234|5,5|n/a|#DIV/0!", [1.234, 5.5]),
        ("1,234|5.5|1e3", [1234, 5.5, 1000]),
        ("1.234|4.125", [1.234, 4.125]),
        ("1 234,50 €|−3|(2)", [1234.5, -3, -2]),
        ("Yes|FALSE", [1, 0]),
    ],
)
def test_numbers(tmp_path, cells, expected):
    assert column(tmp_path, cells, "outcome").tolist() == expected


@pytest.mark.parametrize(
    "cells",
    [
        "31/01/2024|01/02/2024",
        "1/31/24 9:00 PM|2/1/24 8:00 AM",
        "Jan 31, 2024|1 February 2024|NULL",
        "2024-01-31T23:30:00-05:00|2024/2/1",
        "20240131|20240201",
        "45322|45323.5",
        "1706702400|1706788800000",
        "2024年1月31日|2024年2月1日",
    ],
)
def test_dates(tmp_path, cells):
    assert column(tmp_path, cells, "date").tolist() == EXPECTED["Day"].dropna().tolist()


@pytest.mark.parametrize(
    ("cells", "option", "message"),
    [
        ("5|1,234", "outcome", "row 2 .*'1,234' may have a decimal mark or a thousands mark"),
        ("950|1.234", "outcome", "may have a decimal mark"),
        ("5|good", "outcome", "row 2 .*'good' is not a number"),
        ("01/02/2024|03/04/2024", "date", "row 1 .*--date-order"),
        ("31/01/2024|01/31/2024", "date", "is not a date in the order"),
        ("2024-01-31|March", "date", "row 2 .*'March' is not a date"),
    ],
)
def test_an_unclear_value_is_not_guessed(tmp_path, cells, option, message):
    with pytest.raises(ValueError, match=message):
        column(tmp_path, cells, option)


@pytest.mark.parametrize(("order", "month"), [("dmy", 2), ("mdy", 1)])
def test_the_order_of_a_date_can_be_given(tmp_path, order, month):
    assert column(tmp_path, "01/02/2024", "date", date_order=order).dt.month[1] == month


@pytest.mark.parametrize(
    ("step", "n_dates", "copies", "unit"),
    [
        ("D", 20, 50, "D"),
        ("D", 200, 10, "W"),
        ("D", 700, 5, "M"),
        ("2D", 350, 1, "Q"),
        ("MS", 2, 999, "M"),
        ("YS", 3, 999, "Y"),
    ],
)
def test_periods_suit_the_dates(step, n_dates, copies, unit):
    dates = pd.Series(pd.date_range("2020-01-01", periods=n_dates, freq=step).repeat(copies))
    assert periods(dates).equals(dates.dt.to_period(unit))


def test_many_values_become_few_groups():
    ranges = groups(pd.Series(range(100)))
    assert list(ranges.cat.categories) == [f"{n} to {n + 19}" for n in range(0, 100, 20)]
    shops = groups(pd.Series(["big"] * 5 + [f"shop {n}" for n in range(50)] + [None]))
    assert (shops.nunique(), shops[0], shops.isna().sum()) == (30, "big", 1)


def test_other_spellings_of_a_group_are_one_group(tmp_path):
    content = "Text,Shop\na,NORTH\nb,North\nc,North\nd,north.\ne,South\n"
    with pytest.warns(UserWarning, match="2 rarer spelling.* as 'North'"):
        assert read(tmp_path, content, by=["Shop"])["Shop"].tolist() == [*["North"] * 4, "South"]
