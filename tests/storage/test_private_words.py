"""No file that lacks the texts holds a word from under three different texts."""

import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from planted import zipf_texts
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import edit
from hitopic._command import main

SECRETS = ["okonkwo", "lymphoma", "7391"]
PRIVATE = "Mr Okonkwo has lymphoma ward 7391"
TEXTS = zipf_texts([0, 1, 2], 150, 0)
NOTE = f"{PRIVATE} {TEXTS[0]}"
PLANTED = {
    "once": [NOTE],
    "in two texts": [NOTE, f"{PRIVATE} {TEXTS[1]}"],
    "copies": [NOTE, NOTE.upper(), f"<p>{NOTE}</p>"] * 3,
    "short copies": [PRIVATE] * 4,
    "near copies": [f"{NOTE} ticket a{n}x" for n in range(40)],
    "changed words": [NOTE.replace(word, "changed") for word in TEXTS[0].split()[:5]],
    "quoted": [NOTE, *(f"{reply} > {NOTE}" for reply in TEXTS[1:6])],
}


def fit(texts, vectorizer=None):
    return make_pipeline(vectorizer or hitopic.TextVectorizer(), hitopic.APHTM(3, random_state=0)).fit(texts)


def unpacked(path):
    """Return the text that a file holds, in lower case: that of an archive's header and arrays of strings."""
    if not zipfile.is_zipfile(path):
        return path.read_text(encoding="utf-8").lower()
    with np.load(path) as archive:
        strings = [str(array.tolist()) for array in archive.values() if array.dtype.kind in "SU"]
        return " ".join([json.dumps(json.loads(archive["header"].tobytes())), *strings]).lower()


def found_in(text):
    return [
        word
        for word in SECRETS
        if (f'"{word}"' in text or f" {word}" in text if word.isdigit() else word in text)
    ]


def leaks(model, tmp_path):
    hitopic.save(model, tmp_path / "model.npz")
    (tree := hitopic.get_topic_tree(model)).to_json(tmp_path / "tree.json")
    pickled = b"".join(map(pickle.dumps, (model, tree))).lower()
    in_pickles = [word for word in SECRETS if len(word).to_bytes() + word.encode() in pickled]
    stored = unpacked(tmp_path / "model.npz") + unpacked(tmp_path / "tree.json")
    return sorted({*found_in(stored), *in_pickles})


@pytest.mark.parametrize("case", PLANTED)
def test_a_fit_and_its_names_store_no_private_word(case, tmp_path):
    texts = TEXTS + PLANTED[case]
    assert leaks(edit.name_topics(fit(texts), texts), tmp_path) == []


def test_three_different_texts_or_a_chosen_min_df_keep_a_word(tmp_path):
    assert leaks(fit(TEXTS + [f"{PRIVATE} {text}" for text in TEXTS[1:4]]), tmp_path) == sorted(SECRETS)
    assert leaks(fit([*TEXTS, NOTE], hitopic.TextVectorizer(min_df=1)), tmp_path) == sorted(SECRETS)


def test_a_long_footer_does_not_make_texts_copies():
    footer = " ".join(f"footer{n}x" for n in range(60))
    signed = [f"{text} {footer}" if row % 3 == 0 else text for row, text in enumerate(TEXTS)]
    plain = hitopic.TextVectorizer().fit(TEXTS).vocabulary_
    assert len(plain.keys() - hitopic.TextVectorizer().fit(signed).vocabulary_) < 0.05 * len(plain)


@pytest.mark.parametrize("n_copies", [2, 4])
def test_edits_bring_in_no_private_word(n_copies, tmp_path):
    new = zipf_texts([7], 40, 1)
    batch = [f"{PRIVATE} {new[0]}"] * n_copies + new[1:]
    model = fit(TEXTS)
    for edited in (edit.grow(model, TEXTS + batch), edit.add(model, batch[:12], "New")):
        assert "t7w0" in edited[0].vocabulary_
        leaf = hitopic.predict_path(edited, batch[:1])[0, -1]
        assert leaks(edit.name_topics(edit.split(edited, leaf, batch), TEXTS + batch), tmp_path) == []


def test_add_respects_a_careful_count_vectorizer(tmp_path):
    new = zipf_texts([7], 10, 1)
    examples = [f"{PRIVATE} {text}" for text in new[:2]] + new[2:]
    assert leaks(edit.add(fit(TEXTS, CountVectorizer(min_df=5)), examples, "New"), tmp_path) == []


def test_a_handful_of_unlike_texts_keep_their_words_and_save_says_so(tmp_path):
    model = fit([PRIVATE, "red green blue", "cat dog bird", "tax debt loan"])
    with pytest.warns(UserWarning, match="Treat the file as you would the texts"):
        hitopic.save(model, tmp_path / "model.npz")


def test_the_paragraphs_of_one_text_count_once(tmp_path, monkeypatch):
    def write(name, texts, theme):
        letter = "\n\n".join(f"{PRIVATE} {text}" for text in zipf_texts([theme], 8, 2))
        pd.DataFrame({"text": [letter, *texts], "n": 1}).to_csv(name, index=False)

    monkeypatch.chdir(tmp_path)
    write("may.csv", TEXTS, 0)
    write("june.csv", TEXTS + zipf_texts([7], 40, 1), 7)
    fitting = ["fit", "may.csv", "--text", "text", "--paragraphs", "--topics", "3"]
    for arguments in (fitting, ["update", "may-topics", "june.csv", "--grow"]):
        assert main(arguments) == 0
        for name in ("model.npz", "settings.json", "checksums.json"):
            assert found_in(unpacked(tmp_path / "may-topics" / name)) == []
    assert "t7w0" in hitopic.load("may-topics/model.npz")[0].vocabulary_


@pytest.mark.parametrize("name", ["answers.csv", "answers.txt"])
def test_the_first_text_of_a_file_without_a_header_is_not_stored_as_a_setting(name, tmp_path):
    (tmp_path / name).write_text("\n".join([NOTE, *TEXTS]), encoding="utf-8")
    assert main(["fit", str(tmp_path / name), "--topics", "3", "--out", str(tmp_path)]) == 0
    assert found_in(unpacked(tmp_path / "settings.json") + unpacked(tmp_path / "model.npz")) == []
