import numpy as np
import pytest
from scipy.stats import hypergeom

from hitopic._compute.bursts import _log_tail, bursting_words


def test_the_tail_is_a_close_upper_bound():
    new, old = np.array([5, 30, 12, 200]), np.array([0, 7, 20, 100])
    excess = _log_tail(new, 500, old, 5000) - hypergeom.logsf(new - 1, 5500, new + old, 500)
    assert np.all((excess > -1e-6) & (excess < 0.01))


def test_words_are_ranked_by_evidence_and_must_have_risen_enough():
    # A weak burst, a common word that doubled, a burst whose p-value underflows, chance, a burst, no use.
    new, old = np.array([12, 400, 900, 1, 30, 0]), np.array([3, 2000, 0, 0, 0, 0])
    assert bursting_words(new, 1000, old, 10_000).tolist() == [2, 4, 0]
    assert bursting_words(new, 1000, old, 10_000, least_rise=1.5).tolist() == [2, 1, 4, 0]


@pytest.mark.parametrize(("n_new", "least_rise"), [(20, 5), (400, 5), (400, 1), (1800, 1)])
def test_a_random_part_of_the_rows_rarely_has_a_burst(n_new, least_rise):
    random, totals = np.random.default_rng(0), 1500 // np.arange(1, 1501)
    draws = (random.hypergeometric(totals, 2000 - totals, n_new) for _ in range(200))
    found = [bursting_words(new, n_new, totals - new, 2000 - n_new, least_rise=least_rise) for new in draws]
    assert np.mean([len(words) > 0 for words in found]) <= 0.07


@pytest.mark.parametrize(("n_new", "n_old"), [(0, 10), (10, 0), (0, 0)])
def test_nothing_bursts_without_rows_to_compare(n_new, n_old):
    assert not len(bursting_words(np.full(3, n_new), n_new, np.full(3, n_old), n_old))
