"""A run counts and assigns its texts once, and that changes no result."""

import numpy as np
import pandas as pd
import pytest
from planted import zipf_texts
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic._command import main
from hitopic._compute.memo import remembering
from hitopic._model.assignment import Reading


def test_what_is_remembered_follows_the_texts_and_the_edits():
    texts, others = zipf_texts([0, 1, 2, 3], 200, 0), zipf_texts([3, 9], 200, 1)

    def tables():
        pipe = make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM((2, 4), random_state=0)).fit(texts)
        leaves = pipe[-1].get_feature_names_out()
        yield hitopic.document_table(pipe, texts)
        for model in (
            hitopic.edit.rename(pipe, {"0": "Mine"}),
            hitopic.edit.drop(pipe, leaves[0]),
            hitopic.edit.drop(pipe, leaves[1]),
            hitopic.edit.refile(pipe, texts[:2], leaves[0]),
            hitopic.edit.grow(pipe, others),
        ):
            yield hitopic.document_table(model, texts)
        yield hitopic.document_table(model, others)
        yield pd.DataFrame(hitopic.predict_path(model, np.roll(others, 1)))

    with remembering():
        remembered = list(tables())
    for found, expected in zip(remembered, tables(), strict=True):
        pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("unit", ["text", "passage"])
def test_a_fit_makes_one_pass_after_it_has_learned_the_tree(unit, tmp_path, monkeypatch):
    passes, assign, count = [], Reading.assign, hitopic.TextVectorizer._count
    monkeypatch.setattr(Reading, "assign", lambda *a, **k: passes.append(k) or assign(*a, **k))
    monkeypatch.setattr(hitopic.TextVectorizer, "_count", lambda *a: passes.append("count") or count(*a))
    pd.DataFrame({"a": zipf_texts([0, 1, 2], 90, 0), "b": range(90)}).to_csv(tmp_path / "a.csv", index=False)
    options = ["--text", "a", "--outcome", "b", "--unit", unit, "--out", str(tmp_path)]
    assert main(["fit", str(tmp_path / "a.csv"), *options]) == 0
    assert "count" not in passes
    assert [own["fit"] for own in passes] == [False] * (unit == "passage") + [True]


def test_rough_weights_change_no_leaf_even_in_a_near_tie():
    texts = zipf_texts([0, 1, 2, 3], 200, 0)
    pipe = make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM(4, random_state=0)).fit(texts)
    model, (first, second) = pipe[-1], pipe[0].transform(texts[:2]).toarray()

    def mixed(parts):
        return model._samples(np.outer(1 - parts, first) + np.outer(parts, second), None)

    # Close in on the border between two leaves, until single precision cannot tell the sides apart.
    parts = np.linspace(0, 1, 50)
    for _ in range(5):
        at = np.flatnonzero(np.diff(model._assign(mixed(parts)).leaves))[0]
        parts = np.linspace(parts[at], parts[at + 1], 50)
    exact, rough = (model._assign(mixed(parts), weights=True, rough=own) for own in (False, True))
    assert len(set(exact.leaves)) == 2
    assert rough.leaves.tolist() == exact.leaves.tolist()
    np.testing.assert_allclose(rough.shares, exact.shares, atol=1e-5)
