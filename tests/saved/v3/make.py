"""The record of how the files in this folder were made, by `python -m saved.v3.make` in tests/.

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
import scipy.sparse as sp
from saved.v1 import readings as v1
from saved.v2 import readings as v2
from saved.v2.readings import FOOTER, NEW_THEME, embeddings
from saved.v3 import readings
from saved.v3.readings import EXAMPLES, FOLDER, STOCK_ANSWER
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM, LabeledTensor, NeuralNCPD, TextVectorizer, edit
from hitopic._command import main as command

REPEATABLE = {"random_state": 0, "device": "cpu"}


def leaves(model):
    """Return the ids of the leaves, largest first."""
    return [leaf.id for leaf in sorted(hitopic.get_topic_tree(model).levels[-1], key=lambda leaf: -leaf.size)]


def codebook():
    """Code every fourth row of half of the themes. Some rows get only the coarse code."""
    counts = v1.counts("train").toarray()
    themes = counts.reshape(len(counts), -1, 8).sum(axis=1).argmax(axis=1)
    codes = {0: ("Water", "Sea"), 1: ("Water", "Río"), 2: ("Money", "Tax"), 3: ("Money", None)}
    return pd.DataFrame(
        [codes.get(theme if row % 4 == 0 else None, (None, None)) for row, theme in enumerate(themes)]
    )


def with_new_edits(model, texts):
    model = edit.group(model, leaves(model)[-2:], name="Grouped 茶")
    model = edit.refile(model, texts[:4], leaves(model)[0], corpus=texts)
    model = edit.refile(model, texts[4:6], leaves(model)[1:3], follow=False)
    return edit.name_topics(edit.add(model, EXAMPLES, "Music"), [*texts, *EXAMPLES])


def aphtm_models():
    counts, texts = v1.counts("train"), v1.texts("train")
    signed = [f"{text} {FOOTER}" if row % 3 == 2 else text for row, text in enumerate(texts)] + [
        STOCK_ANSWER
    ] * 80
    plain = make_pipeline(TextVectorizer(), APHTM((3, 9), **REPEATABLE)).fit(signed)
    assert plain[-1]._state.boilerplate
    assert plain[-1]._state.tensors.least_match.any()
    edited = edit.grow(edit.split(plain, leaves(plain)[1], signed), [*NEW_THEME, *v1.texts("update")])
    assert edited[-1].edits_[-1]["added"]
    embedded = APHTM((4, 8), **REPEATABLE).fit(counts, labels=codebook()[0], embeddings=embeddings("train"))
    return {
        "aphtm-labels": APHTM("auto", **REPEATABLE).fit(counts, labels=codebook()),
        "aphtm-labels-embedded": embedded.partial_fit(v1.counts("update"), embeddings=embeddings("update")),
        "aphtm-text": plain,
        "aphtm-text-edited": with_new_edits(edited, signed),
        "aphtm-v2-edited": with_new_edits(hitopic.load(v2.FOLDER / "aphtm-edited.npz"), texts),
    }


def ncpd_models():
    counts, tensor, vectors = v1.counts("train"), v1.pooled("train"), embeddings("train")
    cells = NeuralNCPD("auto", n_init=2, **REPEATABLE).fit(counts)
    model = NeuralNCPD((2, 7), learn_from="documents", **REPEATABLE).fit(tensor, embeddings=vectors)
    model = edit.split(model, leaves(model)[0], tensor, embeddings=vectors)
    # The parts of a split without authors are merged again, so that every topic has a profile.
    model = edit.split(model, leaves(model)[0], counts)
    model = edit.merge(model, model.edits_[-1]["added"])
    later = {
        "author": ["New"] * 100 + v1.corpus()["train"]["author"],
        "year": [2030] * 100 + v1.corpus()["train"]["year"],
    }
    wider = LabeledTensor.from_documents(
        sp.vstack([v1.counts("update"), counts]), later, feature_names=v1.corpus()["words"]
    )
    model = edit.refile(model, counts[:4], leaves(model)[0], corpus=wider)
    pipeline = make_pipeline(
        CountVectorizer(), NeuralNCPD((2, 8), learn_from="documents", loss="poisson", **REPEATABLE)
    )
    grown = edit.grow(pipeline.fit(v1.texts("train")), [*NEW_THEME, *v1.texts("update")])
    assert grown[-1].n_features_in_ > pipeline[-1].n_features_in_
    return {
        "ncpd-auto-refiled": edit.refile(cells, counts[:4], leaves(cells)[0]),
        "ncpd-documents-edited": model,
        "ncpd-documents-grown": with_new_edits(grown, v1.texts("train")),
    }


def keep(name, value):
    (FOLDER / f"{name}.pkl").write_bytes(pickle.dumps(value, protocol=4))


def expect(name, reading):
    np.savez_compressed(FOLDER / "expected" / f"{name}.npz", **v1.flatten(reading))


def keep_others(models):
    texts = pd.Series(v1.texts("update"), index=[f"id{row}" for row in range(100)])
    trees = {
        "tree-aphtm": hitopic.get_topic_tree(models["aphtm-text-edited"], X=texts, n_documents=1),
        "tree-ncpd": models["ncpd-documents-edited"].get_topic_tree(X=v1.pooled("train"), n_documents=1),
    }
    for name, tree in trees.items():
        keep(name, tree)
        tree.to_json(FOLDER / f"{name}.json")
        expect(name, readings.read_tree(tree) | v1.read_documents(tree))
    keep("unfitted", [NeuralNCPD("auto"), TextVectorizer()])
    modules = [hitopic, hitopic.edit, hitopic.metrics, hitopic.plot]
    named = [(module.__name__, name, getattr(module, name)) for module in modules for name in module.__all__]
    keep("public", [entry for entry in named if callable(entry[2])])


def keep_folder(scratch):
    """Keep what `hitopic fit` writes, and a file of edits as its page writes one."""
    options = ["--text", "Review", "--by", "Shop", "--date", "Day", "--outcome", "Stars", "--topics", "3,8"]
    table, folder = readings.write_table(scratch / "reviews.csv", "train"), FOLDER / "folder"
    assert command(["fit", str(table), *options, "--out", str(folder)]) == 0
    for report in folder.glob("report.*"):  # `update` does not read these.
        report.unlink()
    model, texts = hitopic.load(folder / "model.npz"), pd.read_parquet(folder / "rows.parquet")["Review"]
    tree, ids = hitopic.get_topic_tree(model), leaves(model)
    checksums = [zlib.crc32(texts.iloc[row].encode()) for row in (2, 7)]
    edits = [
        {"action": "refile", "rows": [2, 7], "checksums": checksums, "topics": ids[:2]},
        {"action": "rename", "names": {ids[0]: "Café & 茶"}},
        {"action": "group", "topics": ids[-2:], "name": "Grouped"},
    ]
    names, stamp = (
        {topic.id: topic.name for topic in tree if topic.name},
        tree.to_dict()["topics"][0]["stamp"],
    )
    file = {"format": "hitopic edits", "version": 3, "model": stamp, "names": names, "edits": edits}
    (FOLDER / "edits.json").write_text(json.dumps(file), encoding="utf-8")
    copy = shutil.copytree(folder, scratch / "copy")
    expect("folder-edited", readings.read_update(copy, "--edits", FOLDER / "edits.json"))
    expect("folder-updated", readings.read_update(copy, readings.write_table(scratch / "more.csv", "update")))


def main():
    if any(path.suffix != ".py" and path.name != "__pycache__" for path in FOLDER.iterdir()):
        sys.exit(f"{FOLDER} already holds kept files, and they are never written again.")
    models = aphtm_models() | ncpd_models()
    (FOLDER / "expected").mkdir()
    for name, model in models.items():
        keep(name, model)
        hitopic.save(model, FOLDER / f"{name}.npz")
        expect(name, readings.read_model(name, model))
    keep_others(models)
    with TemporaryDirectory() as scratch:
        keep_folder(Path(scratch))


if __name__ == "__main__":
    main()
