"""Whether coded rows cover the corpus, and what a fit keeps about its codes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hitopic
from hitopic import APHTM
from hitopic._model.base import fitted_topics

N_ROWS, N_THEMES = 1200, 12


def corpus(seed=0):
    """Return counts and themes. A row has few words of its theme, so some rows are unlike all coded ones."""
    random = np.random.default_rng(seed)
    themes, X = np.arange(N_ROWS) % N_THEMES, random.poisson(0.03, (N_ROWS, N_THEMES * 20))
    for row, theme in enumerate(themes):
        np.add.at(X[row], 20 * theme + random.integers(20, size=5), 1)
    return X, themes


X, THEMES = corpus()
CODES = np.array(list("abcd"), dtype=object)[THEMES // 3]
SAMPLE = np.random.default_rng(1).permutation(N_ROWS) < 240


def fit(labels, n_topics="auto", X=X):
    return APHTM(n_topics, max_iter=0, random_state=0).fit(X, labels=labels)


def names(model, X=X):
    tree = model.get_topic_tree(n_words=1)
    return np.array([tree[id].name or "" for id in model.predict_path(X)[:, 0]])


@pytest.fixture(scope="module")
def model():
    return fit(np.where(SAMPLE, CODES, None))


def test_a_random_sample_gives_every_row_a_code(model):
    assert model.codebook_["covers_corpus"]
    assert [topic.name for topic in model.get_topic_tree().levels[0]] == list("abcd")
    closed = fit(np.where(SAMPLE, CODES, None), (4, 12))
    assert np.mean(names(model) == CODES) >= np.mean(names(closed) == CODES) - 0.01


@pytest.mark.parametrize("n_missing", [1, 6])
def test_themes_that_nobody_coded_get_no_code(n_missing):
    is_known = n_missing <= THEMES
    model = fit(np.where(SAMPLE & is_known, CODES, None))
    assert not model.codebook_["covers_corpus"]
    assert np.mean(names(model)[~is_known] == "") > 0.8
    assert np.mean((names(model) == CODES)[is_known]) > 0.85


def test_a_broad_code_with_few_examples_is_not_swamped_by_the_rest(monkeypatch):
    random = np.random.default_rng(0)
    themes, wide = np.arange(3000) % 60, random.poisson(0.01, (3000, 600))
    for row, theme in enumerate(themes):
        # The 15 themes of a code share a few words, of which a row has one.
        np.add.at(
            wide[row],
            [*(10 * theme + random.integers(1, 10, size=4)), 150 * (theme // 15) + 10 * random.integers(5)],
            1,
        )
    codes = np.array(["a", "b", "", ""], dtype=object)[themes // 15]
    labels = np.where(random.permutation(3000) < 70, codes, None)
    found = names(fit(labels, X=wide), wide)
    monkeypatch.setattr("hitopic._clusters.finding.codes._LEAST_KEPT", 0)
    unshifted = names(fit(labels, X=wide), wide)
    assert np.mean((found == codes)[codes != ""]) > np.mean((unshifted == codes)[codes != ""]) + 0.05
    assert np.mean(found[codes == ""] == "") > 0.8


@pytest.mark.filterwarnings("error")
def test_a_large_code_for_everything_else_gives_no_warning():
    rows = np.flatnonzero(SAMPLE)[:150]
    # The rows of the small code have the commonest words too, so the large one lacks some typical rows.
    random = np.random.default_rng(0)
    is_wordy = (THEMES == 0) | (random.random(N_ROWS) < 0.3)
    mixed = X + np.outer(is_wordy, np.arange(240) >= 200) * (random.random(X.shape) < 0.4)
    labels = np.where(np.isin(np.arange(N_ROWS), rows), np.where(THEMES == 0, "a", "other"), None)
    assert set(names(fit(labels, 2, mixed), mixed)) == {"a", "other"}


def test_an_empty_list_teaches_that_no_code_applies():
    labels = [
        ([] if code == "d" else [code]) if given else None for code, given in zip(CODES, SAMPLE, strict=True)
    ]
    model = fit(labels)
    assert model.codebook_["covers_corpus"]
    assert np.mean(names(model) == np.where(CODES == "d", "", CODES)) > 0.9


def test_cross_validation_foretells_new_rows_and_is_not_fooled_by_shuffled_codes(model):
    coding, new = fitted_topics(model).coding, corpus(5)[0]
    assert_array_equal(coding.n_given, np.unique(CODES[SAMPLE], return_counts=True)[1])
    assert coding.n_right.sum() / 240 == pytest.approx(np.mean(names(model, new) == CODES), abs=0.05)
    with pytest.warns(UserWarning, match="do not agree"):
        shuffled = fit(np.where(SAMPLE, np.random.default_rng(0).permutation(CODES), None), (4, 12))
    assert np.mean(list(shuffled.codebook_["recall"].values())) < 0.36


def test_marks_show_the_coded_rows_as_a_set_but_confirm_no_single_text(model):
    is_marked = fitted_topics(model).coding.marks.has(X)
    assert is_marked[SAMPLE].all()
    assert 0.02 < is_marked[~SAMPLE].mean() < 0.08


def test_a_code_is_found_again_after_edits(model):
    assert fitted_topics(model).coded_topics() == {"0": 0, "1": 1, "2": 2, "3": 3}
    edited = hitopic.edit.rename(hitopic.edit.drop(model, "0"), {"1": "Bee"})
    edited = hitopic.edit.split(edited, hitopic.predict_path(edited, X[3:4])[0, -1], X, n_topics=2)
    assert fitted_topics(edited).coded_topics() == {"1": 1, "2": 2, "3": 3}


def test_a_model_without_labels_has_no_codebook():
    assert fit(None, 4).codebook_ is None
