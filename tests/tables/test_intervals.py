"""How often intervals hold the truth, on simulated rows that have one topic each."""

import tracemalloc
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp

from hitopic import APHTM, topic_effects, topic_shares

RARE, EVEN, N_GROUPS = np.array([0.05, 0.25, 0.3, 0.4]), np.full(4, 0.25), 400
# A row of each topic. No word belongs to two topics, so there is no doubt about a row's topic.
ROWS = np.kron(np.eye(4), np.full(5, 4))


@cache
def planted():
    """Return a model, and the column of each planted topic."""
    model = APHTM(4, random_state=0).fit(ROWS.repeat(30, axis=0))
    return model, model.transform(ROWS).argmax(axis=1)


def one_speaker_in(n):
    def speakers(random, size):
        own = (random.random((size, 1)) < 1 / n) * RARE[0] * n
        return np.hstack([own, (1 - own) * RARE[1:] / RARE[1:].sum()])

    return speakers


def dirichlet(weights):
    return lambda random, size: random.dirichlet(weights, size)


def coverage(speakers, n_speakers, truth, misfiled=0.0):
    random, (model, column) = np.random.default_rng(0), planted()
    shares = speakers(random, N_GROUPS * n_speakers) * (1 - misfiled) + misfiled / 4
    counts = random.multinomial(random.integers(5, 25, len(shares)), shares)
    speaker, topic = np.divmod(np.arange(counts.size).repeat(counts.ravel()), 4)
    X = sp.csr_array(ROWS)[topic]
    table = topic_shares(model, X, speaker // n_speakers, cluster=speaker, n_resamples=200)
    low, high = (table[name].to_numpy().reshape(-1, 4)[:, column] for name in ("low", "high"))
    return ((low <= truth) & (truth <= high)).mean(axis=0)


@pytest.mark.parametrize(
    ("speakers", "n_speakers", "misfiled"),
    [(dirichlet(RARE), 10, 0), (one_speaker_in(10), 10, 0.01), (one_speaker_in(10), 20, 0)],
)
def test_a_topic_that_few_speakers_use_is_covered(speakers, n_speakers, misfiled):
    assert coverage(speakers, n_speakers, RARE, misfiled)[0] >= 0.92


def test_ordinary_intervals_are_not_too_wide():
    assert 0.92 <= coverage(dirichlet(10 * EVEN), 10, EVEN).mean() <= 0.97


def test_many_units_and_topics_need_little_memory():
    from hitopic._tables.intervals import share_interval
    from hitopic._tables.tally import UnitSums

    random, n = np.random.RandomState(0), 200_000
    sums = sp.csr_array((np.ones(n), (np.arange(n), random.randint(1000, size=n))))
    tracemalloc.start()
    low, high = share_interval(UnitSums(sums, np.ones(n), n), sums.sum(axis=0) / n, 0.025, 1000, random)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert 0.93 <= np.mean((low <= 0.001) & (high >= 0.001)) <= 0.98


@pytest.mark.parametrize("rows_per_speaker", [1, 10])
def test_a_small_group_that_lacks_a_rare_topic_by_chance_shows_no_effect(rows_per_speaker):
    # One speaker in twenty has the topic, so a group of ten lacks it more often than not.
    model, column = planted()
    speaker = np.arange(210).repeat(rows_per_speaker)
    X = ROWS[np.where(speaker % 20 == 19, 0, 1 + speaker % 3)]
    table = topic_effects(model, X, "small", {"small": speaker < 10}, cluster=speaker)
    assert table["effect"][column[0]] == pytest.approx(-0.05, abs=1e-3)
    assert table["p_value"][column[0]] > 0.2
