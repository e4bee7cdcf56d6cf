"""A file as people save it gives the same documents as a clean one, or a message that names the cause."""

import gzip
import io
import json
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from hitopic._command import _parse, values
from hitopic._command.reading import read_first
from hitopic._command.rows import Settings

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::DeprecationWarning")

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
RECORDS = json.loads(EXPECTED.to_json(orient="records", date_format="iso"))
QUESTIONS = ["Response ID", "What should we improve?", "How much?", "Start Date"]


def read(folder, content, name="data.csv", **options):
    """Return the cells, but for the date and the outcome what was read from them."""
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    rows = read_first([folder / name], Settings("title", **{"text": "Text"} | options))[0]
    return rows.cells.assign(**rows.values)


def below_header(*lines):
    return CLEAN.replace("\n", "\n" + "\n".join(lines) + "\n", 1)


def workbook(change=lambda book, sheet: None):
    book = openpyxl.Workbook()
    for row in [EXPECTED.columns, *EXPECTED.astype(object).where(EXPECTED.notna(), None).to_numpy()]:
        book.active.append([*row])
    change(book, book.active)
    book.save(file := io.BytesIO())
    return file.getvalue()


def titled(book, sheet):
    sheet.move_range("A1:D4", rows=2, cols=1)
    sheet["A1"] = "Reviews of 2024"
    sheet.merge_cells("A1:E1")
    book.create_sheet("Cover", 0).append(["An export"])


def hidden_first(book, sheet):
    old = book.create_sheet("Old", 0)
    old.append(["Id", "Text", "Score", "Day"]), old.append(["1", "stale"])
    old.sheet_state, book.active = "hidden", 1


def with_questions(book, sheet):
    sheet.insert_rows(2)
    for at, question in enumerate(QUESTIONS, 1):
        sheet.cell(2, at, question)


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


FORMS = {
    "clean.csv": CLEAN,
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "wide.csv": CLEAN.encode("utf-16"),
    "zipped.csv.gz": gzip.compress(CLEAN.encode()),
    "export.zip": zipped({"in/data.csv": CLEAN, "__MACOSX/in/._data.csv": "\0"}),
    "german.csv": "sep=;\n" + GERMAN,
    "titled.csv": "Text\nExported today, by me\n\n" + CLEAN.replace("\n008", "\n,,,\n\n008"),
    "joined.csv": CLEAN.replace("\n008", "\nId,Text,Score,Day\n008"),
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "money.csv": CLEAN.replace(",4.5", ",$4.50").replace("1234.5", '"$1,234.50"'),
    "units.csv": below_header(",,kg,"),
    "qualtrics.csv": below_header(",".join(QUESTIONS), ",".join(['"{""ImportId"":""QID1""}"'] * 4)),
    "surveymonkey.csv": below_header(",Open-Ended Response,Response,"),
    "total.csv": CLEAN + ",Total,1239,\n",
    "subtotals.csv": CLEAN.replace("\n008", "\nNorth total,,4.5,\n008") + "Grand Total,,1239,\n",
    "tabs.tsv": EXPECTED.to_csv(sep="\t", index=False),
    "lines.jsonl": EXPECTED.to_json(orient="records", lines=True, date_format="iso"),
    "pretty.jsonl": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "pages.jsonl": "\n".join(json.dumps({"data": [record], "meta": {"n": 1}}) for record in RECORDS),
    "wrapped.json": json.dumps({"n": 3, "users": [{"id": 1}] * 9, "result": {"tickets": RECORDS}}, indent=1),
    "lists.json": json.dumps({name: [record[name] for record in RECORDS] for name in EXPECTED}),
    **{
        f"{orient}.json": EXPECTED.to_json(orient=orient, date_format="iso")
        for orient in ("records", "columns", "index", "split")
    },
    "table.json": EXPECTED.to_json(orient="table", index=False),
    "table.parquet": EXPECTED.reset_index(drop=True).to_parquet(),
    "table.feather": saved(EXPECTED.reset_index(drop=True).to_feather),
    "table.dta": saved(lambda file: EXPECTED.to_stata(file, write_index=False, version=118)),
    "plain.xlsx": workbook(),
    "titled.xlsx": workbook(titled),
    "hidden.xlsx": workbook(hidden_first),
    "qualtrics.xlsx": workbook(with_questions),
    "total.xlsx": workbook(lambda _, sheet: sheet.append(["Total", None, "=SUM(C2:C4)"])),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_table(tmp_path, name):
    rows = read(tmp_path, FORMS[name], name, text="text", outcome=" SCORE", date="day")
    pd.testing.assert_frame_equal(rows, EXPECTED, check_dtype=False, check_column_type=False)


def test_a_header_of_several_rows_is_told_and_gives_each_of_its_names(tmp_path, capsys):
    rows = read(tmp_path, FORMS["qualtrics.csv"], text=QUESTIONS[1], outcome="Score")
    assert rows["Text"].tolist() == EXPECTED["Text"].tolist()
    assert "Took rows 1 to 3 of data.csv as the header: 'Id', 'Text'" in capsys.readouterr().err
    rows = read(tmp_path, "Rate us,,Text\nSpeed,Price,Open-Ended Response\n1,2,a\n3,4,b\n", outcome="price")
    assert rows.to_dict("list") == {
        "Rate us - Speed": ["1", "3"],
        "Rate us - Price": [2, 4],
        "Text": ["a", "b"],
    }
    assert len(read(tmp_path, "Q1,Q2\nWhere do you live?,Why?\nNorth,a\nSouth,b\n", text="Q2")) == 2


@pytest.mark.parametrize(
    "content",
    [
        "Text,Age\nWhy is it so slow?,forty\nb,30\nc,31\n",
        "Text,Age,Score\nslow,unknown,none given\nb,30,1\nc,31,2\n",
        "Id,Text,Age\n1,,refused\n2,b,30\n3,c,31\n",
        "Text,Score\n" + "a,1\nb,5\n" * 5 + "Average,3\n",
        "Text,Score\na,1\nb,5\nTotal rubbish,1\n",
        "Text,Shop,Score\na,Total,1\nb,Shell,5\nc,Total,6\n",
    ],
)
def test_an_odd_answer_is_neither_a_header_nor_a_total(tmp_path, content):
    assert len(read(tmp_path, content)) == content.count("\n") - 1


@pytest.mark.parametrize("last", ["Average,2.75", "Insgesamt alle,22", ",22"])
def test_a_total_is_known_by_its_number(tmp_path, last):
    assert len(read(tmp_path, "Text,Score\n" + "a,1\nb,2\nc,3\nd,5\n" * 2 + last)) == 8


@pytest.mark.parametrize("first", ["Good", "No comment", "slow, late"])
def test_a_column_without_a_header_loses_no_answer(tmp_path, first):
    answers = [first, "too dear, too small, too late", first, "fine, thanks", "OK"]
    for header in ([], ["Review Text"], ["What should we improve?"]):
        assert read(tmp_path, "\n".join(header + answers), text=None).iloc[:, 0].tolist() == answers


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
        ("strings.json", json.dumps(['"Good" value', "slow, late"]), None),
    ],
)
def test_files_without_quoting(tmp_path, name, content, text):
    assert read(tmp_path, content, name, text=text).iloc[:, -1].tolist() == ['"Good" value', "slow, late"]


def test_records_inside_records_give_columns(tmp_path):
    lines = [{"Text": "a", "author": {"name": "ann"}, "links": [{"url": "x"}]}, {"Text": "b", "author": None}]
    rows = read(tmp_path, "\n".join(map(json.dumps, lines)), "tweets.jsonl", by=["author.name"])
    assert rows["author.name"].tolist() == ["ann", ""]


def test_a_merged_cell_counts_for_each_of_its_rows_but_a_text_only_once(tmp_path):
    def merge(book, sheet):
        sheet.merge_cells("A2:A4"), sheet.merge_cells("B3:B4"), sheet.cell(4, 3, 5)

    rows = read(tmp_path, workbook(merge), "a.xlsx")
    assert (rows["Id"].tolist(), rows["Text"].tolist()[1:]) == (["007"] * 3, ["two\nlines", ""])


def test_sheets_with_the_same_header_are_all_read(tmp_path):
    def add(book, sheet):
        book.copy_worksheet(sheet)
        for title, header in (("June", EXPECTED.columns), ("Notes", ["Text", "By"])):
            book.create_sheet(title).append([*header]), book[title].append(["010", "late"])

    with pytest.warns(UserWarning, match="'Notes' has other columns"):
        assert read(tmp_path, workbook(add), "a.xlsx")["Id"].tolist() == ["007", "008", "009", "010"]


def test_hidden_rows_are_named(tmp_path):
    content = workbook(lambda _, sheet: setattr(sheet.row_dimensions[3], "hidden", True))
    with pytest.warns(UserWarning, match="1 hidden or filtered row"):
        assert len(read(tmp_path, content, "a.xlsx")) == 3


def formulas(*stored):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Text", "Score"])
        for row, value in enumerate(stored, 1):
            sheet.write(row, 0, "two\r\nlines"), sheet.write_formula(row, 1, "=1+2", None, value)
    return file.getvalue()


def test_a_formula_needs_its_value(tmp_path):
    rows = read(tmp_path, formulas(0, 3), "a.xlsx", outcome="Score")
    assert (rows["Score"].tolist(), rows["Text"][1].split()) == ([0, 3], ["two", "lines"])
    for content in (formulas(0, 0), workbook(lambda _, sheet: sheet.cell(2, 3, "=1+2"))):
        with pytest.raises(ValueError, match=r"row 1 of the column 'Score', the formula =1\+2 has no stored"):
            read(tmp_path, content, "a.xlsx", outcome="Score")
        with pytest.warns(UserWarning, match="no stored value"):
            assert read(tmp_path, content, "a.xlsx")["Score"][1] == "=1+2"


def test_a_folder_and_its_paragraphs(tmp_path):
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    body = (
        "<p><r><t>fi</t></r><ins><r><t>ve</t></r></ins><del><delText>x</delText></del></p><p><t>six</t></p>"
    )
    word = zipped({"word/document.xml": f'<document xmlns="{space}"><body>{body}</body></document>'})
    files = {"a.txt": b"one\nline\n\ntwo", "old/b.TXT": b"three\nfour", "old/c.docx": word}
    files |= dict.fromkeys(["c.pdf", "d.pdf", ".d.txt", "old/~$c.docx"], b"no")
    (tmp_path / "in" / "old").mkdir(parents=True)
    for name, content in files.items():
        (tmp_path / "in" / name).write_bytes(content)
    (tmp_path / "in.zip").write_bytes(zipped(files))
    for name in ("in", "in.zip"):
        with pytest.warns(UserWarning, match=r"not read: 2 \.pdf, such as 'c.pdf'. Save"):
            rows = read_first([tmp_path / name], Settings("title", None, paragraphs=True))[0].cells
        assert rows["text"].tolist() == ["one\nline", "two", "three", "four", "five", "six"]
        assert rows["folder"].tolist() == [".", ".", *["old"] * 4]
        assert rows.index.tolist() == [1, 1, 2, 2, 3, 3]


def test_a_tilde_and_a_star_are_expanded(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    for name in ("[b] 2.csv", "[b] 1.csv", "c.csv"):
        (tmp_path / name).touch()
    given = _parse(["fit", "~/[b]*.csv", "--out", "~/out"])
    assert (given.files, given.out) == ([tmp_path / "[b] 1.csv", tmp_path / "[b] 2.csv"], tmp_path / "out")


BAD_FILES = [
    ("a.csv", "", "it is empty"),
    ("a.csv", "Title\n\nId,Body\n1,a\n2,b\n", r"no column 'Text' .* Its columns are: 'Id', 'Body'"),
    ("a.csv", "Id,Text\n1,\n", "No row has a text"),
    ("a.csv", "Id,Text,Text\n1,a,b\n", "several columns 'Text'"),
    ("a.csv", "Id,Text\n1,a\n2,b, c\n", "line 3 has 3 cells, but the header has 2"),
    ("a.csv", 'Id,Text\n1,"a\n2,b\n', "line 2 has a stray or unclosed quote"),
    ("a.jsonl", '{"Text": "a"}\n{"Text": \n', "line 2 is not valid JSON"),
    ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], "Cannot read"),
    ("a.xlsx", workbook()[:500], "Cannot read"),
    ("a.sav", b"$FL2@(#) \xff", "an SPSS file.* Export it as CSV"),
    ("a.bin", b"\x80\x04\x95\0\0\0\xff", "not text.* Export it as CSV"),
    ("a.xls", "<html><table><tr><td>Text", "a web page"),
    ("a.zip", zipped({"a.pdf": "%PDF-"}), r"only 1 \.pdf. Save"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD_FILES, ids=range(len(BAD_FILES)))
def test_a_bad_file_names_its_fault(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content, name)


def column(folder, cells, option, **options):
    content = "Text\tValue\n" + "".join(f"a\t{cell}\n" for cell in cells.split("|"))
    return read(folder, content, **{option: "Value"}, **options)["Value"].dropna().tolist()


@pytest.mark.parametrize(
    ("cells", "option", "message", "remedy", "expected"),
    [
        ("5|1,234", "outcome", "row 2 .*'1,234' .*--decimal point", {"decimal": "point"}, [5, 1234]),
        ("1.200 €|15.000 €", "outcome", "--decimal comma", {"decimal": "comma"}, [1200, 15000]),
        ("5|good", "outcome", "row 2 .*'good' is not a.*--missing \"good\"", {"missing": ["good"]}, [5]),
        ("1|2|-99.0|3", "outcome", "row 3 .*from 1 to 3.*--missing -99", {"missing": ["-99"]}, [1, 2, 3]),
        ("20|35|-999", "outcome", "real value, pass --missing none", {"missing": ["none"]}, [20, 35, -999]),
        ("01/02/2024", "date", "row 1 .*--date-order mdy", {"date_order": "mdy"}, [pd.Timestamp(2024, 1, 2)]),
        ("24/01/31", "date", "--date-order ymd", {"date_order": "ymd"}, [pd.Timestamp(2024, 1, 31)]),
    ],
)
def test_an_unclear_value_says_how_to_go_on(tmp_path, cells, option, message, remedy, expected):
    with pytest.raises(ValueError, match=message):
        column(tmp_path, cells, option)
    assert column(tmp_path, cells, option, **remedy) == expected


def test_an_outcome_of_words_is_sent_to_by(tmp_path):
    with pytest.raises(ValueError, match=r"holds words, such as 'Agree'.* --by"):
        column(tmp_path, "Agree|Disagree|Neutral", "outcome")


def test_a_note_in_a_row_without_a_text_stops_nothing(tmp_path):
    rows = read(tmp_path, "Text,Score\na,1\n,2\n,see above\n", outcome="Score")
    assert rows["Score"].fillna(0).tolist() == [1, 2, 0]


def test_groups():
    def groups(cells):
        return values.groups(pd.Series(cells, name="Shop"), []).dropna().tolist()

    assert groups(["NA", "EU", ""]) == ["NA", "EU"]
    assert groups(["1", "NA", "2.50"]) == [1, 2.5]
    assert groups(["1.1", "1.10"]) == ["1.1", "1.10"]
    shops = groups(["big"] * 5 + [f"shop {n}" for n in range(50)])
    assert (len(set(shops)), shops[0], shops[-1]) == (30, "big", "(all others)")
    with pytest.warns(UserWarning, match="2 rarer spelling.* as 'North'"):
        assert groups(["NORTH", "North", "North", "north.", "South"]) == [*["North"] * 4, "South"]
