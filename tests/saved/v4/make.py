"""The record of how the files in this folder were made, by `python -m saved.v4.make` in tests/.

It ran once, on the commit that added them, with Python 3.11, NumPy 2.4.6, SciPy 1.17.1, scikit-learn
1.9.1 and torch 2.13.0. Its output is never written again: it stands for the files that users have.
If a test of those files fails, mend the code or add a migration.
"""

import json
import pickle
import shutil
import sys
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from saved.v1 import readings as v1
from saved.v2.readings import FOOTER, NEW_THEME, embeddings
from saved.v3 import readings as v3
from saved.v3.make import REPEATABLE, codebook, leaves
from saved.v4 import readings
from saved.v4.readings import FOLDER
from sklearn.pipeline import make_pipeline
from support import several_themes

import hitopic
from hitopic import APHTM, ByPassage, NeuralNCPD, TextVectorizer, edit
from hitopic._command import main as command


def keep_reviews():
    wider = several_themes.THEMES | several_themes.NEW_THEME
    parts = {
        "train": several_themes.reviews(450),
        "later": several_themes.reviews(150, 1, wider),
        "test": several_themes.reviews(60, 2, wider),
    }
    columns = {part: {"text": texts, "codes": codes} for part, (texts, codes) in parts.items()}
    (FOLDER / "reviews.json").write_text(json.dumps(columns), encoding="utf-8")


def document_models():
    counts, texts = v1.counts("train"), v1.texts("train")
    words = APHTM((3, 9), learn_from="words", **REPEATABLE).fit(counts)
    words_edited = edit.merge(edit.split(words, leaves(words)[0], counts), leaves(words)[1:3])
    coded = APHTM("auto", **REPEATABLE).fit(counts, labels=codebook()[0])

    signed = [f"{text} {FOOTER}" if row % 3 == 2 else text for row, text in enumerate(texts)]
    signed += [v3.STOCK_ANSWER] * 80
    model = make_pipeline(TextVectorizer(), APHTM((3, 9), **REPEATABLE)).fit(signed)
    model = edit.grow(edit.split(model, leaves(model)[1], signed), [*NEW_THEME, *v1.texts("update")])
    model = edit.refile(model, signed[:4], leaves(model)[0], corpus=signed)
    model = edit.refile(model, signed[4:6], leaves(model)[1:3], follow=False)
    model = edit.add(edit.add(model, v3.EXAMPLES, "Music"), signed, "Asked 茶", query="sea0 OR tax1 -sea2*")

    tensor, vectors = v1.pooled("train"), embeddings("train")
    ncpd = NeuralNCPD((2, 7), learn_from="documents", **REPEATABLE).fit(tensor, embeddings=vectors)
    ncpd = edit.split(ncpd, leaves(ncpd)[0], tensor, embeddings=vectors)
    return {
        "aphtm-words": words,
        "aphtm-words-edited": edit.refile(words_edited, counts[:4], leaves(words_edited)[0]),
        "aphtm-codes-refiled": edit.refile(coded, counts[:4], "Money", corpus=counts),
        "aphtm-every-rule": edit.name_topics(edit.drop(model, leaves(model)[4]), signed),
        "ncpd-documents-edited": edit.refile(ncpd, counts[:4], leaves(ncpd)[0], corpus=tensor),
    }


def by_passage(n_topics):
    return ByPassage(make_pipeline(TextVectorizer(), APHTM(n_topics, **REPEATABLE)))


def passage_models():
    (texts, codes), later = readings.reviews()["train"].values(), readings.reviews()["later"]["text"]
    plain = by_passage((2, 6)).fit(texts)
    model = edit.set_anchors(plain, {leaves(plain)[0]: ["rip off", "zippers broke", "太贵"]}, corpus=texts)
    model = edit.split(edit.merge(model, leaves(model)[1:3]), leaves(model)[1], texts)
    model = edit.refile(edit.grow(model, later), texts[:3], leaves(model)[0], corpus=texts + later)
    model = edit.add(model, texts + later, "Late", query="late courier OR parcel")
    labels = [*codes[:150], *[None] * (len(texts) - 150)]
    labels[1], labels[2] = [], ["price", "colour"]
    coded = by_passage("auto").fit(texts, labels=labels)
    embedded = by_passage((2, 6))
    return {
        "passages": plain,
        "passages-edited": edit.name_topics(edit.drop(model, leaves(model)[3]), texts + later),
        "passages-embedded": embedded.fit(texts, embeddings=readings.embeddings(embedded, texts)),
        "passages-codes": coded,
        "passages-codes-edited": edit.refile(
            coded, readings.reviews()["test"]["text"][:3], "price", corpus=texts
        ),
    }


def keep(name, value):
    (FOLDER / f"{name}.pkl").write_bytes(pickle.dumps(value, protocol=4))


def expect(name, reading):
    np.savez_compressed(FOLDER / "expected" / f"{name}.npz", **v1.flatten(reading))


def keep_others(models):
    texts = pd.Series(readings.reviews()["test"]["text"], index=[f"id{row}" for row in range(60)])
    tree = models["passages-edited"].get_topic_tree(X=texts, n_documents=1)
    keep("tree-passages", tree)
    tree.to_json(FOLDER / "tree-passages.json")
    expect("tree-passages", readings.read_tree(tree) | v1.read_documents(tree))
    keep("unfitted", [ByPassage(split="sentences"), APHTM(learn_from="words")])
    modules = [hitopic, hitopic.edit, hitopic.metrics, hitopic.plot]
    named = [(module.__name__, name, getattr(module, name)) for module in modules for name in module.__all__]
    keep("public", [entry for entry in named if callable(entry[2])])


def keep_folder(name, scratch, *options):
    """Keep what `hitopic fit` writes, and a file of edits as its page writes one."""
    common = ["--text", "Review", "--by", "Shop", "--date", "Day", "--outcome", "Stars", "--show", "Title"]
    table, folder = readings.write_table(scratch / "reviews.csv", "train"), FOLDER / name
    assert command(["fit", str(table), *common, *options, "--out", str(folder)]) == 0
    for report in folder.glob("report.*"):  # `update` does not read these.
        report.unlink()
    model = hitopic.load(folder / "model.npz")
    tree, ids, passages = model.get_topic_tree(), leaves(model), model.passages(pd.read_csv(table)["Review"])
    checksums = [zlib.crc32(passages["text"][row].encode()) for row in (2, 7)]
    edits = [
        {"action": "set_anchors", "without": {ids[0]: list(tree[ids[0]].anchors[:1])}},
        {"action": "refile", "rows": [2, 7], "checksums": checksums, "topics": ids[:2]},
        {"action": "rename", "names": {ids[0]: "Café & 茶"}},
        {"action": "add", "name": "Stuck", "query": "zip* stuck"},
    ]
    names, stamp = (
        {topic.id: topic.name for topic in tree if topic.name},
        tree.to_dict()["topics"][0]["stamp"],
    )
    file = {
        "format": "hitopic edits",
        "version": 4,
        "model": stamp,
        "position": len(model.edits_),
        "names": names,
        "edits": edits,
    }
    (FOLDER / f"{name}-edits.json").write_text(json.dumps(file), encoding="utf-8")
    copy = shutil.copytree(folder, scratch / name)
    expect(f"{name}-edited", readings.read_update(copy, "--edits", FOLDER / f"{name}-edits.json"))
    expect(f"{name}-updated", readings.read_update(copy, readings.write_table(scratch / "more.csv", "later")))


def main():
    if any(path.suffix != ".py" and path.name != "__pycache__" for path in FOLDER.iterdir()):
        sys.exit(f"{FOLDER} already holds kept files, and they are never written again.")
    keep_reviews()
    models = document_models() | passage_models()
    (FOLDER / "expected").mkdir()
    for name, model in models.items():
        keep(name, model)
        hitopic.save(model, FOLDER / f"{name}.npz")
        expect(name, readings.read_model(name, model))
    keep_others(models)
    with TemporaryDirectory() as scratch:
        keep_folder("folder", Path(scratch), "--unit", "passage", "--topics", "2,6")
        keep_folder("folder-codes", Path(scratch), "--labels", "Code", "--checked", "Check")


if __name__ == "__main__":
    main()
