"""The record of how the files in this folder were made, by `python -m saved.v2.make` in tests/.

It ran once, on the commit that added them, with Python 3.11, NumPy 2.4.6, SciPy 1.17.1, scikit-learn
1.9.1 and torch 2.13.0. Its output is never written again: it stands for the files that users have.
If a test of those files fails, mend the code or add a migration.
"""

import json
import pickle
import sys

import numpy as np
from saved.v1 import readings as v1
from saved.v2 import readings
from saved.v2.readings import FOLDER, FOOTER, NEW_THEME, data
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM, NeuralNCPD, TopicPipeline, edit

REPEATABLE = {"random_state": 0, "device": "cpu"}
PAGE_EDITS = [
    {"action": "rename", "names": {"0": "Café & 茶"}},
    {"action": "merge", "topics": ["0.0", "0.1"]},
    {"action": "move", "topic": "0.0", "parent": "1"},
    {"action": "drop", "topics": ["1.0"]},
]


def aphtm_models():
    counts, texts = v1.counts("train"), v1.texts("train")
    signed = [f"{text} {FOOTER}" if row % 3 else text for row, text in enumerate(texts)]
    plain = make_pipeline(CountVectorizer(), APHTM((2, 8), **REPEATABLE)).fit(signed)
    seeds = {"Water": ["sea0", "río1"], "Money": ["tax2", "bank3"]}
    seeded = TopicPipeline(
        [("words", CountVectorizer()), ("topics", APHTM((4, 8), seed_words=seeds, **REPEATABLE))]
    )
    seeded.fit(texts)[-1].partial_fit(seeded[0].transform(v1.texts("update")))
    embedded = APHTM((2, 4, 8), **REPEATABLE).fit(counts, embeddings=readings.embeddings("train"))
    tidied = edit.apply(plain, PAGE_EDITS)
    largest = max(hitopic.get_topic_tree(tidied).levels[-1], key=lambda leaf: leaf.size)
    edited = edit.split(tidied, largest.id, texts, n_topics=2)
    grown = edit.grow(edited, [*NEW_THEME, *v1.texts("update")])
    assert grown[-1].n_features_in_ > edited[-1].n_features_in_
    old = hitopic.load(v1.FOLDER / "aphtm-updated.npz")
    return {
        "aphtm-auto": APHTM("auto", **REPEATABLE).fit(counts),
        "aphtm-embedded": embedded,
        "aphtm-seeded-updated": seeded,
        "aphtm-edited": edited,
        "aphtm-regrouped": edit.regroup(embedded, (3,)),
        "aphtm-grown": grown,
        "aphtm-v1-edited": edit.split(edit.merge(old, ["0", "1"]), "0.0", counts, n_topics=2),
    }


def ncpd_models():
    def fit(X, n_topics=(2, 8), **options):
        return NeuralNCPD(n_topics, n_init=2, **options, **REPEATABLE).fit(X)

    both = fit(v1.pooled("train"), loss="poisson", learn_from="documents")
    pipeline = make_pipeline(CountVectorizer(), NeuralNCPD((2, 6), **REPEATABLE))
    return {
        "ncpd-tree-edited": edit.apply(fit(v1.tensor("train")), PAGE_EDITS),
        "ncpd-per-mode": edit.rename(fit(v1.tensor("train"), (3, 6), hierarchy="per_mode"), {"1": "One"}),
        "ncpd-pipeline": pipeline.fit(v1.texts("train")),
        "ncpd-poisson": fit(v1.pooled("train"), (2, 4, 8), loss="poisson"),
        "ncpd-documents": fit(v1.tensor("train"), (2, 4, 8), learn_from="documents"),
        "ncpd-documents-poisson-edited": edit.apply(both, PAGE_EDITS),
    }


def keep(name, value):
    (FOLDER / f"{name}.pkl").write_bytes(pickle.dumps(value, protocol=4))


def expect(name, reading):
    np.savez_compressed(FOLDER / "expected" / f"{name}.npz", **v1.flatten(reading))


def keep_others(models):
    tensor = v1.pooled("update", weighting="tfidf")[[5, 1, 2]]
    keep("tensor", tensor)
    expect("tensor", readings.read_tensor(tensor, models["ncpd-documents"]))

    trees = {
        "tree-aphtm": hitopic.get_topic_tree(models["aphtm-grown"], X=data("aphtm-grown", "test")[2:10]),
        "tree-ncpd": models["ncpd-poisson"].get_topic_tree(X=v1.pooled("train"), n_documents=2),
    }
    for name, tree in trees.items():
        keep(name, tree)
        tree.to_json(FOLDER / f"{name}.json")
        expect(name, readings.read_tree(tree))

    stamp = models["ncpd-documents"].get_topic_tree().to_dict()["topics"][0]["stamp"]
    edits = {"format": "hitopic edits", "version": 2, "model": stamp, "edits": PAGE_EDITS[:2]}
    (FOLDER / "edits.json").write_text(json.dumps(edits), encoding="utf-8")
    keep("unfitted", [APHTM("auto"), NeuralNCPD(loss="poisson", learn_from="documents")])
    modules = [hitopic, hitopic.edit, hitopic.metrics, hitopic.plot]
    named = [(module.__name__, name, getattr(module, name)) for module in modules for name in module.__all__]
    keep("public", [entry for entry in named if callable(entry[2])])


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


if __name__ == "__main__":
    main()
