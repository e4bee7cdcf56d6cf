"""How the page puts dates into periods, and numbers into ranges."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import hitopic
from explorer.pages import go_to
from explorer.reviews import N_ROWS, model, table
from hitopic._explorer.metadata import encode_column


@pytest.mark.parametrize("sample", [None, 20])
def test_a_stray_date_does_not_choose_the_period(show, sample):
    days = pd.Series(pd.date_range("2024-01-01", "2024-12-31", periods=N_ROWS))
    days[5] = pd.Timestamp("1970-01-01")
    documents = table().assign(day=days.to_numpy())
    page = show(hitopic.get_topic_tree(model()), documents=documents, sample=sample)
    go_to(page, "0")
    expect(page.locator('#charts [data-title="day"] .column[title]')).to_have_count(53)
    column = encode_column("day", days, n_held=N_ROWS, may_hold_text=True, groups=None)
    assert column["values"][column["codes"][5]].startswith("1970-01-01")


@pytest.mark.parametrize("common", [0, 150])
def test_a_common_number_is_a_group_of_its_own(common):
    numbers = pd.Series(np.append(np.full(850, common), np.arange(1, 150)))
    column = encode_column("votes", numbers, n_held=len(numbers), may_hold_text=True, groups=None)
    assert str(common) in column["groups"]
    assert len(column["groups"]) == 8
