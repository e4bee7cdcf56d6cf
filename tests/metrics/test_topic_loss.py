import numpy as np
import pytest
from tensorly.cp_tensor import CPTensor

from hitopic.metrics._topic_loss import topic_modeling_loss

COARSE = np.array([[1.0, 1, 0, 0], [0, 0, 1, 1]])


def test_the_true_tree_loses_nothing_under_any_names_and_order():
    assert topic_modeling_loss(np.eye(4), COARSE, [0, 0, 1, 1]) == pytest.approx(0)
    assert topic_modeling_loss(np.eye(4), COARSE[::-1], ["b", "b", "a", "a"]) == pytest.approx(0)


def test_a_misplaced_topic_costs_its_share():
    assert topic_modeling_loss(np.eye(4), COARSE, [0, 1, 1, 1]) == pytest.approx(1 / 4)


def test_shares_are_of_mass_whatever_the_scale_of_the_parents():
    fine = [[3, 3, 1, 1], [0, 0, 1, 1]]
    assert topic_modeling_loss(fine, COARSE * [[100], [1]], [0, 1]) == pytest.approx(0.25 / 2)


def test_a_topic_that_no_parent_explains_is_lost():
    assert topic_modeling_loss(np.eye(3), np.eye(3)[:2], [0, 1, 1]) == pytest.approx(1 / 3)


def test_cp_tensors_score_as_their_flattened_components_do():
    rng = np.random.default_rng(0)
    levels = [CPTensor((rng.random(r), [rng.random((n, r)) for n in (4, 3, 5)])) for r in (4, 2)]
    flat = [np.einsum("ir,jr,kr->rijk", *level.factors).reshape(level.rank, -1) for level in levels]
    loss = topic_modeling_loss(*levels, [0, 0, 1, 1])
    assert 0 < loss == pytest.approx(topic_modeling_loss(*flat, [0, 0, 1, 1]))


@pytest.mark.parametrize(
    ("fine", "parents", "message"),
    [
        (np.eye(3), [0, 0, 1], "same modes"),
        (np.eye(4), [0, 1], "4 fine topics"),
        (-np.eye(4), [0] * 4, "Negative"),
    ],
)
def test_bad_input(fine, parents, message):
    with pytest.raises(ValueError, match=message):
        topic_modeling_loss(fine, COARSE, parents)
