import numpy as np
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from planted import planted

from hitopic._keywords import RANKING, distinct_words, measure_cohesion, top_columns

DATA = planted()
BLOCK = np.array([word[:2] for word in DATA.words])


@given(arrays(float, (3, 9), elements=st.integers(0, 3)), st.integers(1, 12))
def test_top_columns_is_a_stable_sort(scores, n):
    assert top_columns(scores, n).tolist() == np.argsort(-scores, kind="stable")[:, :n].tolist()


def test_the_documents_push_a_stray_word_out_of_a_topic():
    frequency = np.full(len(BLOCK), 1 / len(BLOCK))
    logits = 3.0 * np.array([BLOCK == "t0", BLOCK == "t1"])
    logits[0, stray := DATA.words.index("t3w0")] = 4
    assert distinct_words([logits], frequency, 10, RANKING)[0].columns[0, 0] == stray
    cohesion = measure_cohesion([logits], frequency, sp.csr_array(DATA.X), RANKING)
    words = distinct_words([logits], frequency, 10, RANKING, lambda level, *_: cohesion[level])[0].columns
    assert [set(BLOCK[row]) for row in words] == [{"t0"}, {"t1"}]
