"""Which cells hold several codes."""

import pytest

from hitopic._inputs.joined_codes import joined_codes


@pytest.mark.parametrize("mark", [";", "; ", " | ", "\n", "；", ",", ", ", "，", "、", "/", " + "])
def test_a_mark_divides_if_its_parts_are_codes(mark):
    values = ["App", "Billing", f"App{mark}billing", f"Billing{mark}Rare{mark}App"]
    assert list(joined_codes(values).values()) == [["App", "billing"], ["Billing", "Rare", "App"]]
    assert list(joined_codes([f"a{mark}b", f"B{mark}A"]).values()) == [["a", "b"], ["B", "A"]]


@pytest.mark.parametrize(
    "values",
    [
        ["Price, value", "Delivery", "Other; please specify"],
        ["Staff", "Staff, rude", "Staff, slow"],
        ["Staff; rude", "Staff; slow", "Food; cold"],
        ["sci/space", "sci/med", "sci", "rec/autos"],
        ["C", "C++", "+", "++", "+/-", "-"],
        ["1,5", "2,5", "1", "2"],
    ],
)
def test_a_code_may_hold_a_mark(values):
    assert joined_codes(values) == {}


def test_codes_with_commas_among_several():
    price = "Price, value"
    assert joined_codes([price, "App", f"App, {price}", f"{price}, Staff, App"]) == {
        f"App, {price}": ["App", price],
        f"{price}, Staff, App": [price, "Staff", "App"],
    }
    assert joined_codes(["App", "Staff", f"App;{price};", "App, Staff"]) == {
        f"App;{price};": ["App", price],
        "App, Staff": ["App", "Staff"],
    }
