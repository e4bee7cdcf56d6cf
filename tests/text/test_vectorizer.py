"""TextVectorizer reads raw text in any language, and works wherever a CountVectorizer does."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from planted import zipf_texts
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM, NeuralNCPD, TextVectorizer, edit


def words(text):
    return TextVectorizer(stop_words=None).build_analyzer()(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("one<br>two<br/><p class='x y'>three</p>", "one two three"),
        ("<style>p {color: red}</style><script>var a</script><!-- note -->text", "text"),
        ("it&#39;s &quot;fine&quot; &amp;amp; &lt;b&gt;caf&eacute;&lt;/b&gt;", "it fine café"),
        ("if price<cost then sell, but size > ten", "if price cost then sell but size ten"),
        ("[b]bold[/b] [link](https://a.example/b?c=d) www.shop.example t.co/Ab12 shop.com", "bold link"),
        (
            "ask ann.roe+x@mail.example or @bob_p on 5551234567 about #taxes 2024",
            "ask or on about taxes 2024",
        ),
        ("Ｆｕｌｌ cafe\u0301 Acme™ soft\xadware İzmir don’t", "full café acme software izmir don't"),
        ("\x1b[32mgreen\x1b[0m", "green"),
        (r"K\"ahler \mathbb{R} forms", "kahler forms"),
        ("हिन्दी भाषा। 🙂", "हिन्दी भाषा 🙂"),
        ("看http://a.example/b北京iPhone", "看 北 京 北京 iphone"),
        ("コーヒーを飲む", "コーヒー を 飲 む を飲 飲む"),
        ("น้ำไฟ", "น้ำ ไฟ น้ำไฟ"),
        ("м'ясо пʼять сім’я здоров`я צ׳יפס", "м'ясо п'ять сім'я здоров'я צ'יפס"),
        ("O'Brien's o'clock o‘zbek aujourd'hui don`t", "o'brien o'clock o'zbek aujourd'hui don't"),
        ("l'école qu'elle dell'anno we'll 'quoted' 90's", "école qu elle dell anno we ll quoted 90"),
        ("Ankara'da Türkiye'nin İNANILMAZ", "ankara da türkiye nin inanılmaz"),
        ("terms&regulations; cut&copy this&not volts&amps", "terms regulations cut copy this not volts amps"),
        ("caf&eacute fish &amp chips&nbspnow it&#39s", "café fish chips now it"),
        ("물 한국어", "물 한국어"),
    ],
)
def test_words(text, expected):
    assert words(text) == expected.split()


@pytest.mark.parametrize("piece", ["a", "a.", "a@", "<a ", "<script>", "<!--", "[b=", "a-"])
def test_a_long_run_of_unclosed_markup_leaves_the_next_word(piece):
    assert words(piece * 50_000 + " \n last")[-1] == "last"


@pytest.mark.parametrize("container", [list, iter, np.array, pd.Series, pl.Series])
def test_a_missing_text_is_empty(container):
    counts = TextVectorizer().fit_transform(container(["cat dog", None, "dog"]))
    assert counts.toarray().tolist() == [[1, 1], [0, 0], [0, 1]]


def test_bad_input():
    with pytest.raises(NotFittedError):
        TextVectorizer().transform(["cat"])
    with pytest.raises(ValueError, match="one column"):
        TextVectorizer().fit(pd.DataFrame({"a": ["cat"], "b": ["dog"]}))
    with pytest.raises(ValueError, match="raw_documents"):
        TextVectorizer().fit("one text")
    with pytest.raises(ValueError, match=r"No word is in 3 or more of the 500 texts.* 'id0x'"):
        TextVectorizer().fit([f"id{n}x" for n in range(500)])
    with pytest.raises(ValueError, match="min_df"):
        TextVectorizer(min_df="few").fit(["cat"])


@pytest.mark.parametrize(
    "options", [{"ngram_range": (1, 2)}, {"max_df": 0.2, "binary": True}, {"max_features": 50}]
)
def test_options_mean_what_they_do_in_a_count_vectorizer(options):
    texts = [f"the {text}" for text in zipf_texts([0, 1], 100, 0)]
    ours, theirs = (
        kind(min_df=2, stop_words="english", **options) for kind in (TextVectorizer, CountVectorizer)
    )
    expected = theirs.fit_transform(texts)
    assert (ours.fit_transform(texts) != expected).nnz == (ours.transform(texts) != expected).nnz == 0
    assert ours.vocabulary_ == theirs.vocabulary_


def test_min_df_rises_with_the_corpus():
    assert [TextVectorizer().fit(["cat"] * n).min_df_ for n in (20, 1000, 10_000)] == [3, 3, 4]


def test_each_language_loses_its_own_stop_words():
    english = "the war was over and there was a fire in the back of the computer room that day number {}"
    german = "der Hund und die Katze sind nicht in dem Haus, aber sie war mit uns auf der Wiese {}"
    texts = [english.format(n) for n in range(40)] + [german.format(n) for n in range(10)]
    vocabulary = set(TextVectorizer().fit(texts).vocabulary_)
    assert {"war", "fire", "back", "computer", "hund", "katze"} <= vocabulary
    assert not {"the", "was", "und", "nicht", "der"} & vocabulary


@pytest.mark.parametrize("kind", [APHTM, NeuralNCPD])
def test_short_texts_count_their_stop_words_but_no_label_shows_them(kind):
    starts = {"what is my 12": "bank balance today money", "how do you 99": "cook rice pasta dinner"}
    texts = [f"{start} {word} {own.split()[0]}" for start, own in starts.items() for word in own.split()] * 6
    pipe = make_pipeline(TextVectorizer(), kind(2, random_state=0)).fit(texts)
    assert {"what", "you"} <= set(pipe[0].vocabulary_)
    labels = {topic.label for topic in hitopic.get_topic_tree(pipe)}
    assert set(", ".join(labels).split(", ")) <= set(" ".join(starts.values()).split())
    assert set(hitopic.document_table(pipe, texts)["label_0"]) == labels
    assert {topic.label for topic in pipe[-1].get_topic_tree(pipe[0])} == labels


@pytest.mark.parametrize(
    "themes",
    [
        ("足球 比赛 球队 冠军 教练", "股票 基金 银行 利率 投资"),
        ("サッカー 試合 選手 優勝 監督", "株価 銀行 金利 投資 ファンド"),
        ("ฟุตบอล นักกีฬา แข่งขัน ประตู สนาม", "ธนาคาร ดอกเบี้ย หุ้น ลงทุน เงินฝาก"),
    ],
)
def test_texts_without_spaces_find_their_themes(themes):
    random, truth = np.random.default_rng(0), np.arange(80) % 2
    texts = ["".join(random.choice(themes[theme].split(), 4)) for theme in truth]
    pipe = make_pipeline(TextVectorizer(), APHTM(2, random_state=0)).fit(texts)
    assert adjusted_rand_score(truth, hitopic.predict_path(pipe, texts)[:, 0]) == 1


def test_it_saves_grows_and_is_searched(tmp_path):
    old, new = zipf_texts([0, 1, 2], 300, 0), [f"<b>the</b> {text}" for text in zipf_texts([0, 7], 120, 1)]
    pipe = make_pipeline(TextVectorizer(), APHTM(3, random_state=0))
    search = GridSearchCV(pipe, {"textvectorizer__min_df": ["auto", 3]}, cv=2, error_score="raise").fit(old)
    fits = hitopic.document_table(search, new)["fit"]
    assert fits[1::2].mean() < 0.05 < fits[::2].mean()
    grown = edit.grow(search, new)
    assert "t7w0" in grown[0].vocabulary_
    assert "the" not in grown[0].vocabulary_
    hitopic.save(grown, tmp_path / "model.npz")
    for copy in (hitopic.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(grown))):
        pd.testing.assert_frame_equal(hitopic.document_table(copy, new), hitopic.document_table(grown, new))
    assert not hasattr(clone(grown[0]), "vocabulary_")


def test_a_pickle_does_not_spell_out_the_first_text():
    stored = pickle.dumps(TextVectorizer().fit(["zoe owes bob money"]))
    assert stored.index(b"bob") < stored.index(b"money") < stored.index(b"zoe")
    assert b"_text" not in stored


def test_a_text_has_the_same_words_beside_one_that_is_not_ascii():
    text = f"a_b snake_case 12 12345 12345x x12345 can't don'the it's {'z' * 40} {'y' * 41} 3.14"
    assert words(f"{text} café") == [*words(text), "café"]


@pytest.mark.parametrize(
    ("usual", "capitals"),
    [
        ("sınıf ısıtma ışık kırık için şık sık", "SINIF Isıtma IŞIK KIRIK İÇİN ŞIK SIK"),
        ("ısıtma iphone instagram", "ISITMA IPHONE Instagram"),
        ("straße größe", "STRASSE GRÖSSE"),
        ("καλός δρόμος", "ΚΑΛΟΣ ΔΡΟΜΟΣ"),
        ("qualité été", "QUALITE ÉTÉ"),
    ],
)
def test_capitals_count_as_the_usual_spelling(usual, capitals):
    texts = [f"{usual} {other}" for other in zipf_texts([0, 1], 30, 0)]
    vectorizer = TextVectorizer(stop_words=None)
    counts = vectorizer.fit_transform([*texts, usual, capitals])
    assert counts[-1].nnz == len(usual.split())
    later = pickle.loads(pickle.dumps(vectorizer)).transform([capitals])
    assert (counts[-1] != counts[-2]).nnz == (counts[-1] != later).nnz == 0


def test_a_rare_accent_does_not_change_a_common_word():
    analyze = TextVectorizer(min_df=1).fit(["resume play", "resume work", "my résumé"]).build_analyzer()
    assert analyze("RESUME RÉSUMÉ") == ["resume", "résumé"]


@pytest.mark.parametrize("stop_words", [["The"], "english"])
def test_a_fixed_vocabulary_needs_no_fit_to_leave_out_stop_words(stop_words, tmp_path):
    texts = ["the cat sat", "the 12", "12"]
    ours = TextVectorizer(vocabulary=["the", "cat", "12"], stop_words=stop_words)
    expected = CountVectorizer(vocabulary=["the", "cat", "12"], stop_words="english").transform(texts)
    assert (ours.transform(texts) != expected).nnz == (clone(ours).fit_transform(texts) != expected).nnz == 0
    hitopic.save(make_pipeline(ours, APHTM(1, random_state=0).fit(expected)), tmp_path / "model")
    assert (hitopic.load(tmp_path / "model")[0].transform(texts) != expected).nnz == 0


def test_automatic_min_df_leaves_the_other_limits_their_meaning():
    texts, options = zipf_texts([0, 1], 200, 0), {"max_df": 0.3, "max_features": 40, "stop_words": None}
    ours, theirs = TextVectorizer(**options), CountVectorizer(min_df=3, **options)
    assert (ours.fit_transform(texts) != theirs.fit_transform(texts)).nnz == 0
    assert ours.vocabulary_ == theirs.vocabulary_


@pytest.mark.parametrize(
    ("text", "kept", "removed"),
    [
        ("el trabajo y la cuenta de los que no se pueden pagar", "trabajo cuenta", "los"),
        ("le dos de la robe qu'elle a dans une pièce pour nous", "dos pièce", "qu"),
        ("bu şey nasıl çok soğuk ve bir daha gibi", "soğuk", "şey nasıl"),
    ],
)
def test_published_stop_words_are_corrected(text, kept, removed):
    vocabulary = TextVectorizer().fit([f"{text} {rest}" for rest in zipf_texts([0], 30, 0)]).vocabulary_
    assert set(f"{kept} {removed}".split()) & set(vocabulary) == set(kept.split())
