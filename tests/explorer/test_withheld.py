"""A page holds what it says that it holds. Each test unpacks the file and looks for planted secrets."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from playwright.sync_api import expect

import hitopic
from explorer.pages import chart, held_texts, listed, tick
from explorer.reviews import N_ROWS, counts, model, reviews

ROWS = np.arange(N_ROWS)
TEXTS = reviews()["review"] + [f" Surname{row}x" for row in ROWS]
COLUMNS = {
    "review": TEXTS,
    "shouted": TEXTS.str.upper(),
    "title": [f"By Surname{row}x" for row in ROWS],
    "remark": [f"Ask Surname{row}x" if row % 9 == 0 else "none" for row in ROWS],
    "seldom": [f"Surname{row}x" if row % 100 == 0 else None for row in ROWS],
    "words": [text.split() for text in TEXTS],
}
PHONES = 5_550_000_017 + 1_000_000 * ROWS
NUMBERS = {
    "phone": PHONES,
    "fax": np.where(ROWS % 100 == 0, PHONES, np.nan),
    "born": pd.Timestamp("1950-01-02") + pd.to_timedelta(17 * ROWS, "D"),
}


def written(folder, documents, part=lambda tree: tree, **options):
    tree = part(hitopic.get_topic_tree(model(), X=TEXTS))
    tree.to_html(folder / "page.html", documents=documents, **options)
    return held_texts(folder / "page.html")


def named(content):
    return set(map(int, re.findall(r"surname(\d+)x", content.lower())))


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table,
        lambda table: table.iloc[:20],
        lambda table: table.set_index("title"),
        lambda table: table.astype({"review": "category"}),
        lambda table: table.astype({"review": pd.CategoricalDtype(ordered=True)}).rename(
            columns={"review": "r"}
        ),
        pl.from_pandas,
    ],
)
def test_without_the_column_text_no_column_gives_a_text_away(convert, tmp_path):
    table = hitopic.document_table(model(), TEXTS, metadata=COLUMNS)
    assert len(named(written(tmp_path, table))) == N_ROWS
    assert named(written(tmp_path, convert(table.drop(columns="text")))) == set()


@pytest.mark.parametrize("has_attrs", [True, False])
def test_nor_do_texts_that_repeat_as_a_speech_does_beside_its_paragraphs(has_attrs, tmp_path):
    speeches = TEXTS.groupby(ROWS // 40).transform(" ".join)
    answers = pd.Series([f"t0w0 Surname{row % 5}x" for row in ROWS])
    for texts, source in [(TEXTS, speeches), (answers, answers)][: 1 + has_attrs]:
        table = hitopic.document_table(model(), texts, metadata={"source": source}).drop(columns="text")
        assert named(written(tmp_path, table if has_attrs else table.to_dict("list"))) == set()
    table = hitopic.document_table(model(), TEXTS, metadata={"speech": speeches})
    assert len(named(written(tmp_path, table, sample=10))) == 10


def test_the_page_says_what_it_left_out_and_keeps_the_groups(show):
    table = hitopic.document_table(model(), TEXTS, metadata=reviews().assign(review=TEXTS))
    page = show(
        hitopic.get_topic_tree(model()), documents=table.drop(columns="text"), fragment="#?is.shop=North"
    )
    expect(page.locator("#holds")).to_contain_text("no texts. Left out as text: review and title.")
    assert listed(page) == counts(table.query("shop == 'North'"))


@pytest.mark.parametrize("options", [{"sample": 50}, {"part": lambda tree: tree.subtree("0.0")}])
def test_rows_that_cannot_be_read_keep_only_their_groups(options, tmp_path):
    table = hitopic.document_table(model(), TEXTS, metadata=COLUMNS | NUMBERS)
    content = written(tmp_path, table, **options)
    held = named(content)
    assert len(held) == options.get("sample", (table["topic_1"] == "0.0").sum())
    assert {row for row in ROWS if str(PHONES[row]) in content} == held
    assert {row for row in ROWS if str(NUMBERS["born"][row].date()) in content} == held


def test_the_charts_and_outcomes_of_a_sample_are_still_those_of_all_rows(show):
    table = hitopic.document_table(model(), TEXTS, metadata=reviews().assign(phone=PHONES))
    page = show(hitopic.get_topic_tree(model()), documents=table, outcome="price", sample=20)
    expect(page.locator(".facts")).to_contain_text(f"{table['price'].mean():.2f} mean price")
    assert [int(bar.split()[-3]) for bar in chart(page, "stars")[:5]] == [
        (table["stars"] == n).sum() for n in range(1, 6)
    ]
    tick(page, "phone", "over 5650000000 to 5750000000")
    assert listed(page) == counts(table.query("5650000000 < phone <= 5750000000"))
    expect(page.locator("#from")).to_have_count(0)


def test_rare_values_come_last_and_leave_months_in_their_order(show):
    months = ["Mar 2020", *["Feb 2020"] * 400, *["Jan 2020"] * 399]
    table = hitopic.document_table(model(), TEXTS, metadata={"month": months}).drop(columns="text")
    page = show(hitopic.get_topic_tree(model()), documents=table)
    assert [bar.partition(":")[0] for bar in chart(page, "month")] == [
        "Jan 2020",
        "Feb 2020",
        "(rare values)",
    ]
