"""Seed words and pretrained vectors."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from planted import assert_same_model, planted
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM, TopicPipeline

DATA = planted(3, 2)
TEXTS = DATA.texts
SEEDS = {"five": ["t5w1", "t5w9"], "zero": ["t0w11", "t0w2"]}


def pipeline(**options):
    model = APHTM(**{"n_topics": (3, 6), "random_state": 0, "max_iter": 24, **options})
    return TopicPipeline([("words", CountVectorizer()), ("topics", model)])


@pytest.mark.parametrize("level", [0, 1, -1])
def test_seeded_topics_have_their_name_words_and_documents(level):
    pipe = clone(pipeline(n_topics=(2, 4, 6), seed_words=SEEDS, seed_level=level)).fit(TEXTS)
    tree, paths = hitopic.get_topic_tree(pipe), hitopic.predict_path(pipe, TEXTS)
    for name, theme in [("five", 5), ("zero", 0)]:
        (topic,) = (topic for topic in tree.levels[level] if topic.label == name)
        assert set(topic.words[:2]) == set(SEEDS[name])
        assert np.mean(paths[DATA.themes == theme, level] == topic.id) > 0.9
    assert adjusted_rand_score(DATA.themes, paths[:, -1]) > 0.9


def test_seeds_can_part_what_the_plain_model_joins():
    plain = hitopic.predict_path(pipeline().fit(TEXTS), TEXTS[:2])
    seeded = pipeline(seed_words={"a": ["t0w0", "t0w1"], "b": ["t1w0", "t1w1"]}).fit(TEXTS)
    assert plain[0, 0] == plain[1, 0]
    assert hitopic.predict_path(seeded, TEXTS[:2])[:, 0].tolist() == ["0", "1"]


def test_order_and_missing_words_change_nothing():
    first = pipeline(seed_words=SEEDS).fit(TEXTS)
    with pytest.warns(UserWarning, match="zebra"):
        second = pipeline(seed_words={"zero": ["t0w2", "zebra", "t0w11"], "five": {"t5w9", "t5w1"}}).fit(
            TEXTS
        )
    assert hitopic.get_topic_tree(first) == hitopic.get_topic_tree(second)


@pytest.mark.parametrize(
    ("seeds", "cause"),
    [
        ({"a": ["zebra"]}, "None of the seed words of 'a'"),
        ({"a": "t0w0"}, "list of words"),
        ([["t0w0"]], "list of words"),
        ({name: ["t0w0"] for name in "abcd"}, "4 topics, but seed_level has only 3"),
    ],
)
def test_bad_seeds(seeds, cause):
    with pytest.raises(ValueError, match=cause):
        pipeline(seed_words=seeds).fit(TEXTS)


@pytest.mark.parametrize(
    "options", [{"seed_words": SEEDS}, {"word_vectors": {"t0w0": [1.0]}}, {"word_vectors": len}]
)
def test_a_plain_pipeline_says_what_to_use(options):
    with pytest.raises(ValueError, match="TopicPipeline"):
        make_pipeline(CountVectorizer(), APHTM(**options)).fit(TEXTS)


def test_words_are_found_anew_for_each_vocabulary_of_a_search():
    vectors = {word: np.eye(6)[int(word[1])] for word in DATA.words}
    pipe = pipeline(seed_words={"five": ["t5w0"]}, word_vectors=vectors)
    search = GridSearchCV(
        pipe, {"words__stop_words": [None, ["r0w0", "r0w1"]]}, cv=2, error_score="raise"
    ).fit(TEXTS)
    topic = hitopic.get_topic_tree(search)["0"]
    assert (topic.label, topic.words[0]) == ("five", "t5w0")


def test_every_form_of_vectors_gives_the_same_model(tmp_path):
    KeyedVectors = pytest.importorskip("gensim.models").KeyedVectors
    known = DATA.words[5:]
    table = np.random.default_rng(0).integers(-8, 8, (len(known), 5)) / 4
    mapping = dict(zip(known, table, strict=True))
    keyed = KeyedVectors(5)
    keyed.add_vectors(known, table)
    keyed.save_word2vec_format(str(tmp_path / "vectors.txt"))
    array = np.array([mapping.get(word, np.full(5, np.nan)) for word in sorted(DATA.words)])
    sources = [
        array,
        mapping,
        keyed,
        tmp_path / "vectors.txt",
        lambda words: [mapping.get(w) for w in words],
        None,
    ]
    *models, plain = (clone(pipeline(word_vectors=source)).fit(TEXTS)[-1] for source in sources)
    for model in models[1:]:
        assert_same_model(models[0], model, DATA.X)
    assert not np.allclose(models[0].components_, plain.components_)


def test_vectors_supply_what_the_corpus_lacks_and_the_corpus_what_they_lack():
    # Four themes that never meet: only the vectors know that 0 goes with 3, and they lack word 0.
    data = planted(4, 1)
    vectors = np.eye(2)[[int(word[1] in "03") for word in data.words]]
    vectors[0] = 0
    learned = APHTM(4, word_vectors=vectors, random_state=0).fit(data.X).word_vectors_
    own, kin, stranger = (learned[0] @ learned[data.words.index(word)] for word in ("t0w1", "t3w1", "t1w1"))
    assert own > kin > stranger + 0.4


@pytest.mark.parametrize(
    ("vectors", "cause"),
    [
        (np.ones((3, 2)), "each of the 108 words"),
        ({"zebra": [1.0]}, "none of the words"),
        ({"t0w0": [1.0], "t0w1": [1.0, 2.0]}, "equally long"),
        ({"t0w0": [1.0, np.inf]}, "infinity"),
    ],
)
def test_bad_vectors(vectors, cause):
    with pytest.raises(ValueError, match=cause):
        pipeline(word_vectors=vectors).fit(TEXTS)


WORDS = DATA.words
TABLE = np.random.default_rng(0).integers(-8, 8, (len(WORDS), 3)) / 4
BY_COLUMN = {"word": WORDS, **{f"d{at}": values for at, values in enumerate(TABLE.T)}}
TABLES = {
    "index": pd.DataFrame(TABLE, index=WORDS),
    "series": pd.Series(list(TABLE), index=WORDS),
    "header": pd.DataFrame(TABLE.T, columns=WORDS),
    "pandas": pd.DataFrame(BY_COLUMN),
    "polars": pl.DataFrame(BY_COLUMN),
    "arrow lists": pa.table({"word": WORDS, "vector": TABLE.tolist()}),
    "function": lambda words: pd.DataFrame(TABLE, index=WORDS),
}


def learned(source):
    return pipeline(word_vectors=source, max_iter=0).fit(TEXTS)[-1].word_vectors_


@pytest.fixture(scope="module")
def from_mapping():
    return learned(dict(zip(WORDS, TABLE, strict=True)))


@pytest.mark.parametrize("name", TABLES)
def test_a_table_of_vectors_is_matched_by_word(name, from_mapping):
    assert sorted(WORDS) != WORDS
    np.testing.assert_array_equal(learned(TABLES[name]), from_mapping)


def test_without_a_vocabulary_a_table_must_have_a_vectorizers_order(from_mapping):
    def plain(table):
        return make_pipeline(*(step for _, step in pipeline(word_vectors=table, max_iter=0).steps)).fit(TEXTS)

    np.testing.assert_array_equal(plain(TABLES["index"].sort_index())[-1].word_vectors_, from_mapping)
    with pytest.raises(ValueError, match="TopicPipeline"):
        plain(TABLES["index"])


def test_odd_lines_of_a_file_give_one_warning(from_mapping, tmp_path):
    lines = [f"{word} {' '.join(map(str, row))}".encode() for word, row in zip(WORDS, TABLE, strict=True)]
    odd = [b"windows 10 .1 .2 .3", "经".encode()[:2] + b" 1 2 3", b"  1 2 3"]
    (path := tmp_path / "vectors.txt").write_bytes(b"\n".join([*odd, *lines]))
    with pytest.warns(UserWarning, match="skipped 3 of") as caught:
        np.testing.assert_array_equal(learned(path), from_mapping)
    assert len(caught) == 1


@pytest.mark.parametrize("name", ["vectors.bin", "vectors.bin.gz", "vectors.kv"])
def test_a_binary_file_points_to_gensim(name, tmp_path):
    KeyedVectors = pytest.importorskip("gensim.models").KeyedVectors
    keyed, path = KeyedVectors(3), str(tmp_path / name)
    keyed.add_vectors(WORDS, np.random.default_rng(0).normal(size=TABLE.shape))
    keyed.save(path) if name.endswith("kv") else keyed.save_word2vec_format(path, binary=True)
    with pytest.raises(ValueError, match=r"binary file.*KeyedVectors"):
        learned(path)
