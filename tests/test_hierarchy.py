import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hitopic._hierarchy import Hierarchy, assign_parents, id_numbers, is_within


@given(arrays(float, (6, 4), elements=st.floats(-5, 5)))
def test_no_parent_is_left_childless(affinity):
    parents = assign_parents(affinity)
    assert set(parents) == {0, 1, 2, 3}
    if len(set(affinity.argmax(axis=1))) == 4:
        assert parents.tolist() == affinity.argmax(axis=1).tolist()


def test_a_kept_child_stays_though_it_would_be_the_cheapest_to_move():
    affinity = np.array([[0.0, 5, 9], [9, 0, 0], [9, 0, 0], [9, 0, 1]])
    assert assign_parents(affinity, kept=[0])[0] == 0
    assert set(assign_parents(affinity, kept=[0])) == {0, 1, 2}


def test_ids_count_siblings_in_column_order_and_paths_follow_parents():
    tree = Hierarchy.from_parents(
        [np.array([1, 0, 1]), np.array([2, 0, 1, 2])], [np.ones(n) / n for n in (2, 3, 4)]
    )
    assert tree.n_topics == (2, 3, 4)
    assert tree.path_ids(np.array([3, 2])).tolist() == [["1", "1.1", "1.1.1"], ["0", "0.0", "0.0.0"]]


def test_ids_are_compared_by_their_numbers():
    assert sorted(["0.10", "1", "0.9", "0"], key=id_numbers) == ["0", "0.9", "0.10", "1"]
    assert [is_within(id, "0.1") for id in ("0.1", "0.1.3", "0.10", "0")] == [True, True, False, False]
