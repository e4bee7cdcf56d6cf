"""Positions at which nothing was observed."""

import numpy as np
import pytest
from sample_tensors import low_rank

from hitopic import NeuralNCPD

X = low_rank((8, 7, 9), 2)[0]


def fit(data):
    return NeuralNCPD(2, missing="impute", n_init=1, random_state=0).fit(data)


def without(mode, positions):
    data = X.copy()
    np.moveaxis(data, mode, 0)[positions] = np.nan
    return data


@pytest.mark.parametrize("mode", range(3))
def test_a_position_that_is_all_missing_is_named(mode):
    with pytest.warns(UserWarning, match=f"missing in mode {mode} at position 2\\.") as caught:
        fit(without(mode, 2))
    assert [warning.filename for warning in caught] == [__file__]


def test_many_positions_in_several_modes_give_one_short_warning():
    with pytest.warns(UserWarning, match="mode 1 at position 3, and in mode 2 at .*3, 4 and 2 more"):
        fit(without(2, slice(7)) + without(1, 3))


def test_a_new_slice_that_is_all_missing_is_named():
    with pytest.warns(UserWarning, match="mode 0 at positions 1, 4"):
        assert not fit(X).transform(without(0, [1, 4]))[[1, 4]].any()


@pytest.mark.filterwarnings("error")
def test_gaps_that_can_be_imputed_give_no_warning():
    data = X.copy()
    data[1:, 2], data[3] = np.nan, 0
    fit(data).transform(without(1, 2))
