"""After a failed fit, a plain Pipeline gives the old results or says to fit again."""

import numpy as np
import pytest
from sample_models import ESTIMATORS
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import Pipeline

import hitopic


def texts(seed, n=400):
    """Three themes share 300 words of very different frequencies."""
    random, odds = np.random.default_rng(seed), 1 / np.random.default_rng(0).permutation(np.arange(1, 101))
    return [
        " ".join(f"w{3 * w + row % 3:03}" for w in random.choice(100, 20, p=odds / odds.sum()))
        for row in range(n)
    ]


OLD = texts(1)
BATCHES = {
    "more texts": OLD + texts(2),
    "one new word": OLD + ["w000a"] * 30,
    "other texts": [text[::-1] for text in OLD],
}


def fitted(name, **words):
    model = getattr(hitopic, name)(3, random_state=0, **({"n_init": 1} if name == "NeuralNCPD" else {}))
    return Pipeline([("words", CountVectorizer(**{"max_features": 200, **words})), ("topics", model)]).fit(
        OLD
    )


def fail(pipe, batch):
    with pytest.raises(ValueError, match="n_topics"):
        pipe.set_params(topics__n_topics=0).fit(batch)
    pipe.set_params(topics__n_topics=3)


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("batch", BATCHES)
def test_a_changed_vectorizer_is_refused_until_a_fit_succeeds(name, batch, tmp_path):
    fail(pipe := fitted(name), BATCHES[batch])
    uses = [
        pipe.transform,
        pipe.score,
        lambda X: hitopic.predict_path(pipe, X),
        lambda X: hitopic.document_table(pipe, X),
        lambda _: hitopic.get_topic_tree(pipe),
        lambda _: hitopic.save(pipe, tmp_path / "model"),
    ]
    if name == "APHTM":
        uses.append(lambda X: pipe[-1].partial_fit(pipe[0].transform(X)))
    for use in uses:
        with pytest.raises(ValueError, match=r"Fit again|not fitted yet"):
            use(OLD)
    np.testing.assert_array_equal(pipe.fit(OLD).transform(OLD), fitted(name).transform(OLD))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_so_it_is_after_an_interrupt_and_with_another_width(name, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    pipes = fitted(name), fitted(name, max_features=None)
    monkeypatch.setattr(getattr(hitopic, name), "_keep", interrupt)
    for pipe in pipes:
        with pytest.raises(KeyboardInterrupt):
            pipe.fit(BATCHES["one new word"])
        for use in (lambda p: hitopic.predict_path(p, OLD), hitopic.get_topic_tree):
            with pytest.raises(ValueError, match=r"[Ff]it again"):
                use(pipe)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_failed_fit_on_the_same_columns_keeps_the_model(name):
    before = (pipe := fitted(name)).transform(OLD)
    fail(pipe, OLD)
    fail(pipe.set_params(words__vocabulary=pipe[0].vocabulary_), texts(2, 100))
    np.testing.assert_array_equal(pipe.transform(OLD), before)
