import pickle

import numpy as np
import pandas as pd
import pytest
from several_themes import THEMES, counted_sizes, leaf_of, reviews, sizes, unfitted
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import hitopic


def test_new_texts_mention_exactly_their_themes(model):
    texts, truth = reviews(100, seed=1)
    table, leaves = hitopic.mentions(model, texts), {theme: leaf_of(model, theme) for theme in THEMES}
    assert len(set(leaves.values())) == len(THEMES)
    assert table.groupby("row")["topic"].agg(list).tolist() == [[leaves[t] for t in own] for own in truth]
    assert list(table) == ["row", "start", "end", "text", "topic", "label", "anchor"]
    assert [texts[row][start:end] for row, start, end in table.iloc[:, :3].to_numpy()] == list(table["text"])


def test_sizes_count_texts_and_a_parent_counts_each_once(model, texts):
    assert sizes(model) == pytest.approx(counted_sizes(model, texts))
    for root in model.get_topic_tree().levels[0]:
        assert len(root.children) == 1 or root.size < sum(child.size for child in root.children)


def test_an_anchor_gives_a_second_mention_in_any_of_its_forms(model):
    tree = model.get_topic_tree()
    for form in ("button", "BUTTONS"):
        table = hitopic.mentions(model, [f"the stuck jammed zipper teeth snag the {form}"])
        assert table["topic"].tolist() == [leaf_of(model, "zipper"), leaf_of(model, "button")]
        assert table["anchor"][1] in ("button", "buttons")
        assert all(anchor in tree[id].anchors for id, anchor in table[["topic", "anchor"]].to_numpy())


def test_a_search_of_the_tree_knows_every_form(model):
    tree = model.get_topic_tree()
    for form in ("refund", "refunded", "colour", "colours"):
        assert leaf_of(model, form.removesuffix("ed").removesuffix("s")) in [t.id for t in tree.search(form)]


def test_transform_agrees_with_mentions_and_the_main_topic(model, texts):
    some = [*texts[:50], "", None, "unheard words"]
    weights, table, ids = model.transform(some), hitopic.mentions(model, some), model.get_feature_names_out()
    assert {(row, ids[at]) for row, at in np.argwhere(weights)} == set(
        zip(table.row, table.topic, strict=True)
    )
    assert weights.sum(axis=1) == pytest.approx([1] * 50 + [0] * 3)
    assert model.predict_path(some)[:, -1].tolist() == [*ids[weights[:50].argmax(axis=1)], "", "", ""]
    assert np.allclose(weights[7], model.transform(some[7:8]))
    two = "the late parcel, the stuck zipper, the jammed teeth snag"
    assert model.predict_path([two])[0, -1] == leaf_of(model, "zipper")


def test_texts_without_passages_have_no_topic(model):
    assert model.transform(["", None]).tolist() == [[0] * 6] * 2
    assert model.predict_path([""]).tolist() == [["", ""]]
    assert hitopic.mentions(model, [""]).empty


def test_example_documents_are_passages_that_point_to_their_texts(model, texts):
    series = pd.Series(texts, index=[f"r{row}" for row in range(len(texts))])
    for leaf in hitopic.get_topic_tree(model, X=series).levels[-1]:
        for document in leaf.documents:
            assert document.text in texts[document.row]
            assert document.row_label == f"r{document.row}"
            assert model.predict_path([document.text])[0, -1] == leaf.id


def test_another_model_mentions_one_leaf_a_text(texts):
    pipe = clone(unfitted().model).fit(texts)
    table = hitopic.mentions(pipe, texts[:20])
    assert table["topic"].tolist() == hitopic.predict_path(pipe, texts[:20])[:, -1].tolist()
    assert table["text"].tolist() == texts[:20]
    assert table["anchor"].isna().all()
    assert hitopic.mentions(pipe[-1], pipe[0].transform(texts[:20]))["topic"].equals(table["topic"])


def test_it_is_saved_and_pickled(model, texts, tmp_path):
    hitopic.save(model, tmp_path / "model.npz")
    for copy in (hitopic.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        assert hitopic.mentions(copy, texts).equals(hitopic.mentions(model, texts))
        assert copy.get_topic_tree() == model.get_topic_tree()
        assert copy.get_params()["model__aphtm__n_topics"] == (2, 6)


def test_a_word_that_one_text_repeats_in_many_passages_is_not_stored(texts):
    private = "Quillfeather is rude, ask Quillfeather, fire Quillfeather now, Quillfeather lied about refunds"
    assert b"quillfeather" not in pickle.dumps(unfitted().fit([*texts, private])).lower()


def test_it_is_searched_and_feeds_a_classifier(texts):
    search = GridSearchCV(
        unfitted().set_params(model__aphtm__max_iter="auto"), {"model__aphtm__n_topics": [1, 6]}, cv=2
    ).fit(texts[:300])
    assert search.best_params_ == {"model__aphtm__n_topics": 6}
    assert len(hitopic.get_topic_tree(hitopic.edit.drop(search, "0"))) == 5
    is_zipper = ["zipper" in own for own in reviews()[1]]
    pipe = make_pipeline(unfitted(), LogisticRegression(C=100)).fit(texts, is_zipper)
    assert pipe.score(texts, is_zipper) > 0.98
    assert len(hitopic.mentions(pipe, texts)) == sum(map(len, reviews()[1]))


@pytest.mark.parametrize("vectorizer", [CountVectorizer(), TfidfVectorizer(stop_words="english")])
def test_other_vectorizers_work(texts, vectorizer):
    model = hitopic.ByPassage(make_pipeline(vectorizer, hitopic.APHTM(6, random_state=0))).fit(texts)
    assert len({leaf_of(model, theme) for theme in THEMES}) == 6
    assert not hasattr(vectorizer, "vocabulary_")


def test_embeddings_belong_to_passages(texts):
    # No word tells which themes belong together, so only a model that reads the embeddings can know.
    is_odd = np.array([list(THEMES).index(theme) % 2 for own in reviews()[1] for theme in own])
    embeddings = np.eye(8)[is_odd] + np.random.default_rng(0).normal(0, 0.05, (len(is_odd), 8))
    model = unfitted(2).fit(texts, embeddings=embeddings)
    own = hitopic.mentions(model, texts, embeddings=embeddings).drop_duplicates(["row", "start"])
    assert np.mean((own["topic"] == "0") == is_odd) in (0, 1)
    assert sizes(model) == pytest.approx(counted_sizes(model, texts, embeddings=embeddings))
    with pytest.raises(ValueError, match=r"600 texts have 1,\d+ passages"):
        model.transform(texts, embeddings=embeddings[:600])


def test_bad_input_is_named_and_a_failed_fit_changes_nothing(model, texts):
    before = model.get_topic_tree()
    for X, message in [
        (pd.DataFrame({"a": texts, "b": texts}), "one column"),
        (np.ones(5), "raw texts"),
        ("one text", "flat sequence"),
        (["", None], "has a word"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(X)
    assert model.get_topic_tree() == before
    with pytest.raises(ValueError, match="split"):
        hitopic.ByPassage(split="words").fit(texts)
    with pytest.raises(TypeError, match="ends with an APHTM"):
        hitopic.ByPassage(hitopic.APHTM()).fit(texts)
    with pytest.raises(NotFittedError):
        hitopic.mentions(hitopic.ByPassage(), texts)
    with pytest.raises(ValueError, match="must get the raw texts"):
        hitopic.mentions(make_pipeline(FunctionTransformer(), model), texts)
