"""Reading rows that hold any number of codes."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from hitopic._inputs.codebook import label_columns, read_coded_rows

ROWS = [["App", "Billing"], None, [], ["billing "], ["Billing", "App", "app"], ["Billing"]]


def read(labels, **options):
    found = read_coded_rows("labels", labels, len(labels), None, **options)
    return [
        {found.names[at] for at in np.flatnonzero(row)} if is_coded else None
        for row, is_coded in zip(found.has_code, found.is_coded, strict=True)
    ]


@pytest.mark.parametrize("container", [list, tuple, pd.Series, pl.Series, pa.array])
def test_an_empty_list_is_coded_and_none_is_not(container):
    found = [row and {code.title() for code in row} for row in read(container(ROWS))]
    assert found == [{"App", "Billing"}, None, set(), {"Billing"}, {"App", "Billing"}, {"Billing"}]


def test_plain_codes_sets_and_marks_of_no_value_can_be_mixed():
    labels = ["a", {"a", "b"}, np.nan, "", "NA", [""], np.array([2.0]), 2]
    assert read(labels) == [{"a"}, {"a", "b"}, None, None, None, None, {"2"}, {"2"}]


def test_equally_long_lists_are_not_levels():
    assert read([["a", "b"], ["b", "a"]]) == [{"a", "b"}] * 2
    assert read([[], []]) == [set(), set()]


def test_a_row_of_a_table_has_the_codes_of_all_columns():
    table = pd.DataFrame({"first": ["a", "b", None], "second": ["b", None, None]})
    assert read(table) == [{"a", "b"}, {"b"}, None]


@pytest.mark.parametrize(("yes", "no"), [(1, 0), (True, False), ("Yes", "no")])
def test_a_table_of_ticks_has_a_column_for_each_code(yes, no):
    table = pd.DataFrame({"App": [yes, no, None, yes], "Staff": [yes, no, None, None]})
    assert read(table) == [{"App", "Staff"}, set(), None, {"App"}]


def test_known_codes_come_first_in_their_own_spelling():
    found = read_coded_rows("checked", ["app", "Other"], 2, None, known=["Staff", "App"])
    assert found.names == ["Staff", "App", "Other"]
    assert found.has_code.tolist() == [[False, True, False], [False, False, True]]


def test_joined_cells_are_split_only_if_their_parts_are_codes():
    assert read(["App; Billing", "App", "Billing", "App;Staff"])[::3] == [
        {"App", "Billing"},
        {"App", "Staff"},
    ]
    assert read(["App|Billing", "Billing|App"]) == [{"App", "Billing"}] * 2
    names = ["Shoes, men", "Shoes, women", "Coats, men", "Shoes"]
    assert read(names) == [{name} for name in names]


@pytest.mark.parametrize("labels", [[["a", "b"], None, ["a"]], ["a;b", "a", "b"]])
def test_a_model_of_whole_texts_points_to_passages_for_several_codes(labels):
    with pytest.raises(ValueError, match="ByPassage"):
        label_columns(labels, 3, None)


@pytest.mark.parametrize(("labels", "cause"), [([[["a"]], None], "list of codes"), (["a"], "1 values")])
def test_bad_rows_name_the_argument(labels, cause):
    with pytest.raises(ValueError, match=f"checked.*{cause}"):
        read_coded_rows("checked", labels, 2, None)
