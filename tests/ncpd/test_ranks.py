import numpy as np

from hitopic import NeuralNCPD


def test_auto_finds_a_planted_rank():
    rng = np.random.default_rng(0)
    X = np.einsum("ir,jr,kr->ijk", *(rng.gamma(0.5, size=(size, 3)) for size in (20, 15, 30)))
    model = NeuralNCPD("auto", random_state=0).fit(X + 0.05 * rng.random(X.shape))
    assert abs(model.n_topics_[-1] - 3) <= 1
