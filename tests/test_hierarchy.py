from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hitopic._wordspace.clustering import assign_parents


@given(arrays(float, (6, 4), elements=st.floats(-5, 5)))
def test_no_parent_is_left_childless(affinity):
    parents = assign_parents(affinity)
    assert set(parents) == {0, 1, 2, 3}
    if len(set(affinity.argmax(axis=1))) == 4:
        assert parents.tolist() == affinity.argmax(axis=1).tolist()
