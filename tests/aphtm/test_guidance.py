"""Seed words and pretrained vectors."""

import gzip

import numpy as np
import pytest
from planted import assert_same_model, planted
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM, TopicPipeline
from hitopic._aphtm.vector_files import read_vectors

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
    from gensim.models import KeyedVectors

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


LINES = "1990 0.5 -1e-2\ncafé 1 2\nnew york 3 4\nother 5 6\n经济 7 8\ncafé 9 9\n"
VECTORS = {"1990": [0.5, -0.01], "café": [1, 2], "new york": [3, 4], "经济": [7, 8]}
FILES = {
    "plain": LINES.encode(),
    "header": f"6 2\n{LINES}".encode(),
    "windows": f"6 2\n{LINES}".replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": LINES.replace("\n", "\r").encode(),
    "utf-16": LINES.encode("utf-16"),
    "gzip": gzip.compress(LINES.encode("utf-8-sig")),
    "blank lines": ("\n \n" + LINES.replace("\n", " \n\n")).encode(),
    "tabs": LINES.replace(" ", "\t").rstrip().encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_vector_files_as_people_have_them(name, tmp_path):
    (path := tmp_path / "vectors").write_bytes(FILES[name])
    assert {
        word: vector.tolist() for word, vector in read_vectors(path, {*VECTORS, "absent"}).items()
    } == VECTORS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a 1 2\n\nb 1\n", "line 3: it has 1 values"),
        (b"a 1 2\nb 1 2 3\n", "line 2: it has 3 values"),
        (b"a 1 2\nb 1 x\n", "line 2: .*'x'"),
        (b"a 1 2\nb 1 nan\n", "line 2: .*not finite"),
        (b"a,1,2\n", "line 1"),
        (b"1 2\na \x00\x00\x80\xbf\x00\x00\x80\x3f\n", "line 2: it is not UTF-8"),
        (b"3 2\na 1 2\n", "promises 3"),
        (gzip.compress(b"a 1 2\n" * 99, mtime=0)[:-9], "line .*cut short"),
        (b"\n", "no vectors"),
    ],
)
def test_a_bad_vector_file_gives_the_line(content, cause, tmp_path):
    (path := tmp_path / "vectors").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_vectors(path, {"a", "b"})
