"""Workbooks are read back by openpyxl, which shares no code with the library that writes them."""

import zipfile
from datetime import date, datetime

import openpyxl
import pandas as pd
import pytest
import scipy.sparse as sp
from openpyxl.utils.escape import unescape
from sample_models import ESTIMATORS, corpus, fitted
from several_themes import reviews, unfitted

import hitopic
from hitopic._tables import excel

TEXTS, _ = corpus()


def written(folder, model, X, **options):
    """Return each sheet as a table. Every cell must be plain text or a number."""
    hitopic.to_excel(model, X, folder / "topics.xlsx", **options)
    sheets = {}
    for sheet in openpyxl.load_workbook(folder / "topics.xlsx"):
        assert all(cell.data_type in "sn" and not cell.hyperlink for row in sheet for cell in row)
        header, *rows = ([unescape(v) if isinstance(v, str) else v for v in row] for row in sheet.values)
        sheets[sheet.title] = pd.DataFrame(rows, columns=header)
    return sheets


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_sheets_hold_the_tree_and_the_document_table(estimator, tmp_path):
    pipe, texts = fitted(estimator), [*TEXTS, "Guten Morgen"]
    tree = hitopic.get_topic_tree(pipe).relabel({"1": "=1+1"})
    sheets = written(tmp_path, pipe, iter(texts), tree=tree.subtree("1"))
    assert list(sheets) == ["Topics", "Documents"]
    table = hitopic.document_table(pipe, texts, tree=tree)
    pd.testing.assert_frame_equal(sheets["Documents"], table.reset_index(names="row"), check_dtype=False)
    topics, expected = sheets["Topics"].set_index("id"), tree.to_frame()
    columns = ["label", "level", "parent", "size"]
    pd.testing.assert_frame_equal(topics[columns], expected[columns])
    assert list(topics["words"]) == [", ".join(words) for words in expected["words"]]
    assert list(topics["n_documents"]) == [60, 30, 30] * 2


def test_text_stays_as_it_was(tmp_path):
    texts = [
        *("=SUM(A1:A9)", "+1", "-2", "@user", "{=A1}", "0.10", "007", "1e5", "2020-01-02", "TRUE", "#N/A"),
        *(
            "https://example.org/a",
            " spaces ",
            "a\r\nb\tc",
            "nul\0 bell\a \uffff",
            "经济 😀",
            "<r>a & <b></r>",
            "_x0041_ and _x0041\0",
        ),
    ]
    assert list(written(tmp_path, fitted("NeuralNCPD"), texts)["Documents"]["text"]) == texts
    assert list(written(tmp_path, fitted("NeuralNCPD"), ["a\ud83d"])["Documents"]["text"]) == ["a\\ud83d"]


def test_a_long_text_goes_on_in_further_columns(tmp_path):
    texts = ["puck " * 14_000, "😀" * 20_000, "tax"]
    parts = written(tmp_path, fitted("NeuralNCPD"), texts)["Documents"][["text", "text_2", "text_3"]].fillna(
        ""
    )
    assert ["".join(row) for row in parts.to_numpy()] == texts
    assert max(len(cell.encode("utf-16-le")) for cell in parts.to_numpy().flat) == 2 * 32_767


def test_the_index_comes_first_with_long_ids_as_text(tmp_path):
    index = pd.MultiIndex.from_tuples([(793182736450123457, "007"), (12, "=A1")], names=["tweet", "user"])
    sheet = written(tmp_path, fitted("NeuralNCPD"), pd.Series(TEXTS[:2], index=index))["Documents"]
    assert sheet[["tweet", "user"]].to_numpy().tolist() == [["793182736450123457", "007"], [12, "=A1"]]


def test_options_reach_the_table(tmp_path):
    sheet = written(tmp_path, fitted("APHTM"), ["puck tax", TEXTS[0]], min_fit=0.01)["Documents"]
    assert list(sheet["topic_0"].isna()) == [True, False]


@pytest.mark.parametrize("X", [["puck"] * 2**20, sp.csr_array((2**20, 3))], ids=["texts", "counts"])
def test_too_many_rows_are_refused_before_any_work(X, tmp_path, monkeypatch):
    pipe = fitted("NeuralNCPD")
    monkeypatch.setattr(type(pipe[0]), "transform", lambda *_: pytest.fail("read the texts"))
    with pytest.raises(ValueError, match=r"1,048,576 rows.*1,048,575"):
        hitopic.to_excel(pipe, X, tmp_path / "topics.xlsx")


@pytest.mark.parametrize(
    ("label", "value", "pattern"),
    [
        (pd.Timestamp("2020-03-04"), datetime(2020, 3, 4), "yyyy-mm-dd"),
        (date(1901, 1, 1), datetime(1901, 1, 1), "yyyy-mm-dd"),
        (pd.Timestamp("2020-03-04 05:06:07"), datetime(2020, 3, 4, 5, 6, 7), "yyyy-mm-dd hh:mm:ss"),
        (pd.Timestamp("2020-03-04 05:00+09:00"), datetime(2020, 3, 4, 5), 'yyyy-mm-dd hh:mm:ss "+0900"'),
        (date(1790, 1, 8), "1790-01-08", "@"),
    ],
)
def test_dates_are_dates_if_excel_can_count_them(label, value, pattern, tmp_path):
    hitopic.to_excel(fitted("NeuralNCPD"), pd.Series(TEXTS[:2], [label, pd.NaT]), tmp_path / "topics.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "topics.xlsx")["Documents"]
    assert (sheet["A2"].value, sheet["A2"].number_format, sheet["A3"].value) == (value, pattern, None)
    # Excel shows "####" for a date that is wider than its column.
    assert sheet.column_dimensions["A"].width > len(pattern)


def test_a_sheet_may_pass_the_size_limit_of_a_plain_zip_file(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10_000)  # in place of 2 GiB
    assert list(written(tmp_path, fitted("NeuralNCPD"), TEXTS)["Documents"]["text"]) == TEXTS


def test_passages_get_a_sheet_of_mentions_and_texts_are_counted(tmp_path, monkeypatch):
    texts = pd.Series([*reviews(150)[0], "", "=stuck zipper, jammed zipper"]).rename(lambda row: f"r{row}")
    model = unfitted().fit(texts)
    for options in ({"min_fit": 0.5}, {}):
        sheets = written(tmp_path, model, texts, **options)
        mentions, documents = sheets["Mentions"], sheets["Documents"].set_index("row")
        assert [texts[row.row][row.start : row.end] for row in mentions.itertuples()] == list(
            mentions["text"]
        )
        for topic in sheets["Topics"].itertuples():
            is_below = (mentions["topic"] + ".").str.startswith(f"{topic.id}.")
            assert topic.n_documents == mentions.loc[is_below, "row"].nunique()
        listed = documents["mentions_1"].dropna().str.split("; ").map(set)
        assert listed.to_dict() == mentions.groupby("row")["topic"].agg(set).to_dict()
    assert list(mentions["topic"]) == list(hitopic.mentions(model, texts)["topic"])
    monkeypatch.setattr(excel, "MAX_ROWS", 200)
    with pytest.raises(ValueError, match=rf"152 rows with {len(mentions)} mentions"):
        written(tmp_path, model, texts)
    sampled = written(tmp_path, model, texts, sample="auto")
    assert 190 < len(sampled["Mentions"]) <= 200
    assert len(sampled["Mentions"]) == mentions["row"].isin(sampled["Documents"]["row"]).sum()
    pd.testing.assert_frame_equal(sampled["Topics"], sheets["Topics"])
