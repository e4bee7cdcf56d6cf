"""`n_topics="auto"`."""

import numpy as np
import pytest
from planted import planted
from sklearn.metrics import adjusted_rand_score

from hitopic import APHTM


def fit(X, seed=0, feature_names=None, **options):
    return APHTM("auto", **{"max_iter": 1, "random_state": seed, **options}).fit(
        X, feature_names=feature_names
    )


@pytest.mark.parametrize(
    "options", [{"n_documents": 240}, {"n_documents": 1800}, {"n_documents": 900, "n_own": 40, "length": 30}]
)
@pytest.mark.parametrize("seed", range(2))
def test_a_planted_tree_gets_its_shape(options, seed):
    data = planted(3, 4, seed=seed, **options)
    model = fit(data.X, seed)
    assert model.n_topics_ == (3, 12)
    for truth, found in zip([data.themes // 4, data.themes], model.predict_path(data.X).T, strict=True):
        assert adjusted_rand_score(truth, found) > 0.97


@pytest.mark.parametrize("n_themes", [2, 6])
def test_unrelated_themes_get_one_level(n_themes):
    assert fit(planted(n_themes, 1).X).n_topics_ == (n_themes,)


def test_many_leaves_get_a_middle_level():
    assert fit(planted(2, 8, n_documents=640).X).n_topics_[1:] == (6, 16)


def test_ten_documents_in_two_blocks():
    tiny = np.kron(np.eye(2), np.random.default_rng(0).integers(1, 4, (5, 2)))
    assert adjusted_rand_score([0] * 5 + [1] * 5, fit(tiny).transform(tiny).argmax(axis=1)) == 1


@pytest.mark.parametrize("n_documents", [1, 40, 1000])
@pytest.mark.parametrize("skew", [0, 1])
def test_random_words_get_a_warning_and_no_tree(n_documents, skew):
    random, odds = np.random.default_rng(0), np.arange(1.0, 501) ** -skew
    X = random.multinomial(random.integers(5, 100, n_documents), odds / odds.sum())
    with pytest.warns(UserWarning, match="by chance"):
        assert fit(X).n_topics_ == (1,)


def test_a_stream_keeps_the_chosen_shape():
    model = APHTM("auto", random_state=0).partial_fit(planted(3, 2).X).partial_fit(planted(3, 2, seed=1).X)
    assert (model.n_topics, model.n_topics_) == ("auto", (3, 6))


def test_a_level_that_the_data_lack_is_refused():
    X = planted(3, 2).X
    assert fit(X, level=0).transform(X).shape[1] == 3
    with pytest.raises(ValueError, match=r"level must be.*2 level"):
        fit(X, level=2)


@pytest.mark.parametrize("level", [0, 1, 2, -1])
def test_seed_words_have_a_topic_at_their_level_or_the_finest(level):
    data = planted(3, 2)
    model = fit(data.X, feature_names=data.words, seed_words={"five": ["t5w0", "t5w1"]}, seed_level=level)
    (topic,) = (topic for topic in model.get_topic_tree() if topic.name == "five")
    assert topic.level == (level != 0)
    inside = model.predict_path(data.X)[:, topic.level] == topic.id
    assert np.mean(inside == (data.themes == 5)) > 0.97
