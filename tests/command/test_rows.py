"""The folder keeps the user's cells as they came, and each row once."""

import shlex
import shutil
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import zipf_texts
from saved.v3 import readings

import hitopic
from hitopic._command import main
from hitopic._command.reading import read_first, read_more
from hitopic._command.rows import Rows, Settings

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

OPTIONS = ["--text", "Review", "--by", "Shop", "--date", "Day", "--outcome", "Stars", "--topics", "4"]


def month(number, n_rows=120, themes=(0, 1, 2)):
    """Each fifth answer is a stock one, which other people give in every month."""
    table = pd.DataFrame({"Id": [f"r{number}-{at}" for at in range(n_rows)]})
    table["Review"] = zipf_texts(list(themes), n_rows, number)
    table.loc[::5, "Review"] = np.resize(["Good", "", "NA"], len(table[::5]))
    table["Stars"], table["Shop"] = 1 + table.index % 4, np.resize(["North", "South", "South"], n_rows)
    table["Day"] = pd.date_range(f"2024-{number:02}-01 08:15", periods=n_rows, freq="5h")
    return table


def run(*arguments):
    assert main(list(map(str, arguments))) == 0


def sheet(folder):
    return pd.read_excel(Path(folder, "report.xlsx"), "Documents", engine="openpyxl", keep_default_na=False)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    base = tmp_path_factory.mktemp("first")
    month(5).to_csv(base / "may.csv", index=False)
    run("fit", base / "may.csv", *OPTIONS, "--out", base / "out")
    return base


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def out(first, tmp_path):
    return shutil.copytree(first, tmp_path, dirs_exist_ok=True) / "out"


def test_cells_come_back_as_they_were(out, page):
    run("update", out)
    given = month(5)
    for table in (sheet(out), pd.read_parquet(out / "rows.parquet"), page["documents"]):
        table = table.rename(columns={"text": "Review"})
        for name in ("Review", "Stars", "Day", "Shop"):
            assert table[name].tolist() == given[name].tolist()
    assert set(sheet(out).query("text == 'NA'")["topic_0"]) == {""}
    assert "(as read)" not in "".join(sheet(out))


def test_what_is_read_from_a_cell_stands_beside_it(out, page):
    warnings.simplefilter("default")
    given = month(6).astype(str).rename(columns={"Shop": "SHOP "}).assign(Note="007")
    given["Day"] = month(6)["Day"].dt.strftime("%d/%m/%Y %H:%M")
    given.loc[:2, ["Stars", "SHOP "]] = [["1 - Poor", "NORTH"], ["-99", "South"], ["NA", "South"]]
    given.loc[3, "Day"] = "01/01/1970"
    given.to_csv("june.csv", index=False)
    run("update", out, "june.csv", "--missing", "-99")
    run("update", out)
    added, shown = sheet(out)[120:], page["documents"][120:]
    for name in given.columns.drop("Review"):
        assert added[name.strip().title()].astype(str).tolist() == given[name].tolist()
    assert added["Stars (as read)"].tolist()[:4] == [1, "", "", 4]
    assert added["Day (as read)"].tolist()[4:] == shown["Day"].tolist()[4:] == month(6)["Day"].tolist()[4:]
    assert set(shown["Shop"]) == {"North", "South"}
    assert shown["Day"].iloc[3] == pd.Timestamp("1970-01-01")


def test_update_adds_rows_and_marks_their_file(out, page, capsys):
    before = sheet(out)
    month(6).to_csv("june.csv", index=False)
    pd.concat([month(7), month(6), month(5)]).to_excel("all.xlsx", index=False)
    run("update", out, "june.csv", "may.csv", "all.xlsx")
    assert "Adding 120 rows of all.xlsx, since the other 240 were read before" in capsys.readouterr().err
    after, files = sheet(out), np.repeat(["may.csv", "june.csv", "all.xlsx"], 120).tolist()
    pd.testing.assert_frame_equal(after[:120], before, check_dtype=False)
    assert after["row"].tolist() == [*range(1, 361)]
    assert after["Id"].tolist() == pd.concat(map(month, (5, 6, 7)))["Id"].tolist()
    for table in (after, pd.read_parquet(out / "rows.parquet"), page["documents"]):
        assert table["source file"].tolist() == files
    run("update", out, "june.csv", "--replace")
    assert sheet(out)["Id"].tolist() == month(6)["Id"].tolist()
    assert (page["title"], "source file" in page["documents"]) == ("Topics of june.csv", False)


def test_growth_and_its_advice_look_at_the_rows_that_the_tree_has_not_learned(capsys, monkeypatch):
    month(5, 450).to_csv("may.csv", index=False)
    run("fit", "may.csv", *OPTIONS, "--out", out := "out")
    sizes, grow = [], hitopic.edit.grow
    monkeypatch.setattr(hitopic.edit, "grow", lambda m, X, **k: sizes.append(len(X)) or grow(m, X, **k))
    month(6, 300).to_csv("june.csv", index=False)
    month(7, 40, [9]).to_csv("july.csv", index=False)
    for name, is_advised in (("june.csv", False), ("july.csv", True)):
        run("update", out, name)
        assert ("--grow" in capsys.readouterr().out) == is_advised
    run("update", out, "--grow")
    assert any(label.startswith("t9w") for label in sheet(out)["label_0"][-40:])
    run("update", out, "july.csv", "--grow")
    assert sizes == [340]


def test_a_folder_of_format_3_keeps_its_rows_and_knows_them_again(tmp_path):
    folder = shutil.copytree(readings.FOLDER / "folder", tmp_path / "folder")
    files = [readings.write_table(tmp_path / f"{part}.csv", part) for part in ("train", "update")]
    run("update", folder, *files)
    counts = sheet(folder)["source file"].value_counts().to_dict()
    assert counts == {"reviews.csv": 400, "update.csv": len(pd.read_csv(files[1]))}


def test_the_commands_in_the_docs_of_the_last_release_run(tmp_path, monkeypatch):
    names = {"Review": "Review Text", "Stars": "Rating", "Shop": "Department Name"}
    month(5).rename(columns=names).to_csv("reviews.csv", index=False)
    month(6, themes=[0, 9]).rename(columns=names).to_csv("next_month.csv", index=False)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    Path("Downloads").mkdir()
    Path("Downloads/edits-2025-01-31-093000-1a2b.json").write_text(
        '[{"action": "rename", "names": {"0": "Mine"}}]'
    )
    for line in (
        'fit reviews.csv --text "Review Text" --outcome Rating --by "Department Name"',
        "update reviews-topics --edits ~/Downloads/edits-2025-01-31-093000-1a2b.json",
        "update reviews-topics next_month.csv --grow",
        "update reviews-topics",
    ):
        run(*shlex.split(line))
    labels = set(sheet("reviews-topics").filter(like="label_").to_numpy().flat)
    assert "Mine" in labels
    assert any(label.startswith("t9w") for label in labels)


def n_added(*tables, paragraphs=False):
    """Read each table after those before it, through rows.parquet, and count the rows that it adds."""
    counts, named = [], {"by": ["Shop"], "date": "Day", "outcome": "Stars"}
    named = {option: name for option, name in named.items() if np.isin(name, tables[0].columns).all()}
    tables[0].to_csv("0.csv", index=False)
    rows, settings = read_first([Path("0.csv")], Settings("", "Review", paragraphs=paragraphs, **named))
    for table in tables[1:]:
        rows.save(Path("rows.parquet"), "Review")
        if isinstance(table, pd.DataFrame):
            table.to_csv("export.csv", index=False)
        path = Path("export.csv" if isinstance(table, pd.DataFrame) else table)
        last, rows = (
            rows.last,
            read_more([path], replace(settings), Rows.load(Path("rows.parquet"), settings)),
        )
        counts.append(rows.last - last)
    return counts


@pytest.mark.parametrize("columns", [["Review"], ["Review", "Stars"], [*month(5)]], ids=len)
def test_rows_count_once_however_they_come_again(columns):
    may, june, july = (month(number)[columns] for number in (5, 6, 7))
    if columns == ["Review"]:  # A blank line is no row.
        may, june, july = (table.replace("", "Fine") for table in (may, june, july))
    everything = pd.concat([may, june, july])
    assert n_added(may, may, may.sample(frac=1, random_state=0), may[30:70]) == [0, 0, 0]
    assert n_added(may, june, june, everything, everything[::-1]) == [120, 0, 120, 0]
    assert n_added(may, everything[80:200], everything[100:260], everything[80:200]) == [80, 60, 0]
    assert n_added(may, everything.drop(index=[3, 4])) == [236]


def test_people_who_give_the_same_answers_are_all_kept():
    random = np.random.default_rng(0)
    answers = ["Good", "Fine", "Nothing", "Price", "Too slow", "Great service"]
    may, june = (pd.DataFrame({"Review": random.choice(answers, size)}) for size in (60, 200))
    assert n_added(may, june, may, pd.concat([may, june, may[:1]])) == [200, 0, 1]
    assert n_added(may, june[:1]) == [1]
    same = month(5)
    for other in (same.assign(Id=month(6)["Id"]), same.assign(Id=month(6)["Id"], Day=month(6)["Day"])):
        assert n_added(same, other) == [120]
    assert n_added(same[["Review", "Day"]], same[["Review"]].assign(Day=month(7)["Day"])) == [120]


def test_another_format_holds_the_same_rows():
    may = month(5).assign(Zip="02134", Price=4.5, Paid=True, Sent=month(6)["Day"])
    may.to_excel("a.xlsx", index=False), may.to_parquet("a.parquet")
    may.to_json("a.jsonl", orient="records", lines=True, date_format="iso")
    german = may.assign(Zip=2134, Paid="WAHR").rename(columns=str.upper).iloc[:, ::-1]
    german.to_csv("a.csv", sep=";", decimal=",", date_format="%d.%m.%Y")
    assert n_added(may, "a.xlsx", "a.parquet", "a.jsonl", "a.csv") == [0] * 4


def test_a_row_whose_cells_have_changed_is_still_that_row():
    may = month(5).assign(Status="open", Exported="1 June")
    later = pd.concat([may, month(6)]).assign(Status=np.resize(["open", "closed"], 240), Exported="1 July")
    with pytest.warns(UserWarning, match="other cells in 'Status'.*--replace"):
        assert n_added(may, later) == [120]


def test_paragraphs_come_and_repeat_as_whole_rows():
    may = month(5).assign(Review=lambda table: table["Review"] + "\n\nKind regards")
    assert n_added(may, pd.concat([may, month(6)]), paragraphs=True) == [120]
