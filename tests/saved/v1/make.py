"""The record of how the files in this folder were made.

It ran once, on commit 07d825a (hitopic 0.1.0), with Python 3.11, NumPy 2.4.6, SciPy 1.17.1,
scikit-learn 1.9.1 and torch 2.13.0. Its output is never written again: it stands for the files that
users have. If a test of those files fails, mend the code or add a migration.
"""

import json
import pickle
import sys
from contextlib import suppress
from unittest.mock import patch

import numpy as np
import readings
from readings import FOLDER, counts, data, flatten, texts
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM, NeuralNCPD, TopicPipeline

STEMS = ("sea", "río", "tax", "bank", "goal", "team", "gene", "细胞")
N_WORDS = 360
REPEATABLE = {"random_state": 0, "device": "cpu"}


def draw_corpus():
    """Draw eight themes, in four related pairs, over a vocabulary with Zipf's frequencies."""
    random = np.random.default_rng(0)
    rank, themes = np.arange(N_WORDS), np.arange(len(STEMS))
    home = rank % len(STEMS)
    words = np.array([f"{STEMS[theme]}{place}" for place, theme in enumerate(home)])
    lift = 1 + 25 * (themes[:, None] == home) + 4 * (themes[:, None] // 2 == home // 2)
    profiles = lift * random.gamma(2, size=lift.shape) / (rank + 5)
    # Some words first occur in the updates, and some only in the test.
    late, last = rank % 29 == 27, rank % 29 == 28

    def part(lengths, authors, absent):
        rows = []
        for row, length in enumerate(lengths):
            author, year = row % len(authors), row // len(authors) % 4
            mixture = random.dirichlet(0.06 + 0.7 * (themes == author) + 0.3 * (themes == 2 * year))
            weights = mixture @ profiles * ~absent
            text = " ".join(random.choice(words, length, p=weights / weights.sum()))
            rows.append((text, authors[author], 2001 + year))
        return dict(zip(("text", "author", "year"), map(list, zip(*rows, strict=True)), strict=True))

    def lengths(n):
        return random.lognormal(3, 0.9, n).astype(int).clip(2, 300)

    authors = list("ABCDEFGH")
    test = part([0, 0, 1, 2, 3, 5, 8, 12, 16, 24, 32, 48, 64, 100, 200, 400], list("WXYZ"), rank < 0)
    test["text"][1] = " ".join(words[last])
    test["text"][10] += " " + " ".join(words[late | last][:8])
    return {
        "words": words.tolist(),
        "train": part(lengths(400), authors, late | last),
        "update": part(lengths(100), authors, last),
        "later": part(lengths(200), authors, last),
        "test": test,
    }


def unfitted_models():
    training = {"batch_size": 100, "max_iter": 15, "tol": 0, **REPEATABLE}
    seeds = {"Water": ["sea0", "río1", "sea80"], "Money": ["tax2", "bank3"]}
    seeded = APHTM((4, 8), seed_words=seeds, n_anchors=2, **training)
    return {
        "aphtm-plain": APHTM((2, 6, 20), **training),
        "aphtm-seeded": TopicPipeline([("words", CountVectorizer()), ("topics", seeded)]),
        "aphtm-updated": APHTM((3, 6), graph_strength=0.3, **training),
        "aphtm-frame": APHTM(5, **training).set_output(transform="pandas"),
        "ncpd-tree": NeuralNCPD((2, 4, 8), n_init=2, **REPEATABLE),
        "ncpd-per-mode": NeuralNCPD((3, 6), hierarchy="per_mode", n_init=2, **REPEATABLE),
        "ncpd-pipeline": make_pipeline(CountVectorizer(), NeuralNCPD((2, 6), level=0, **REPEATABLE)),
        "ncpd-crowded": NeuralNCPD((2, 8), n_init=1, **REPEATABLE),
    }


def training_data(name):
    if name != "ncpd-crowded":
        return data(name, "train")
    # Two rows leave most topics dead. Those all want the same words, and use up every candidate.
    weights = TfidfTransformer().fit_transform(counts("train")).toarray()
    return np.array([weights[::2].sum(axis=0), weights[1::2].sum(axis=0)])


def keep(name, value):
    (FOLDER / f"{name}.pkl").write_bytes(pickle.dumps(value, protocol=4))


def expect(name, reading):
    np.savez_compressed(FOLDER / "expected" / f"{name}.npz", **flatten(reading))


def keep_models():
    models = {name: model.fit(training_data(name)) for name, model in unfitted_models().items()}
    models["aphtm-updated"].partial_fit(counts("update"))
    for name, model in models.items():
        keep(name, model)
        hitopic.save(model, FOLDER / f"{name}.npz")
        X = data(name, "test")
        expect(name, readings.read_model(model, X))
        if name.startswith("aphtm"):
            updated = readings.update(pickle.loads(pickle.dumps(model)), name)
            expect(f"{name}-update", readings.read_update(updated, X))
    expect("draws", {"draws": readings.read_draws()})
    return models


def keep_unfitted():
    estimators = {
        "aphtm-default": APHTM(),
        "aphtm-changed": APHTM((2, 4), level=0, max_iter=2, learning_rate=0.01, **REPEATABLE),
        "ncpd-default": NeuralNCPD(),
        "ncpd-changed": NeuralNCPD((2, 4), hierarchy="per_mode", linkage="ward", n_init=1, **REPEATABLE),
    }
    keep("unfitted", estimators)
    for name, estimator in estimators.items():
        expect(f"unfitted-{name}", readings.read_parameters(estimator))


def keep_search():
    pipeline = make_pipeline(CountVectorizer(max_features=100), APHTM(max_iter=3, **REPEATABLE))
    grid = {"aphtm__n_topics": [2, (2, 4)]}
    search = GridSearchCV(pipeline, grid, scoring=hitopic.metrics.coherence_scorer, cv=2)
    keep("search", search.fit(texts("train")))
    expect("search", readings.read_search(search, texts("test")))


def keep_tensors():
    for name, weighting in [("tensor-counts", None), ("tensor-tfidf", "tfidf")]:
        tensor = readings.pooled("update", weighting=weighting)
        keep(name, tensor)
        expect(name, readings.read_tensor(tensor))


def keep_trees(models):
    about = [f"The texts of {author}" for author in "ABCDEFGH"]
    trees = {
        "tree-ncpd": models["ncpd-tree"].get_topic_tree(
            X=readings.tensor("train"), documents=about, n_documents=2
        ),
        "tree-aphtm": hitopic.get_topic_tree(models["aphtm-seeded"], X=texts("test")[2:10], n_documents=2),
    }
    for name, tree in trees.items():
        tree = tree.relabel({"1.0": "Café & 茶"})
        keep(name, tree)
        tree.to_json(FOLDER / f"{name}.json")
        expect(name, readings.read_topics(tree) | readings.read_documents(tree) | {"text": str(tree)})
    # A topic of a tree brings its parent and children along. One made by hand has neither.
    keep("topic-linked", trees["tree-ncpd"].relabel({"1.0": "Café & 茶"})["1.0"])
    keep("topic-lone", hitopic.Topic("0", "", 0, 0, ("a", "b", "c", "d"), (0.4, 0.3, 0.2, 0.1), 1.0))
    tree, other = trees["tree-aphtm"], hitopic.get_topic_tree(models["ncpd-pipeline"])
    matches = hitopic.metrics.match_topics(tree, other)
    questions = hitopic.metrics.word_intrusion(tree, random_state=0)
    keep("comparisons", {"matches": matches, "questions": questions})
    plain = {
        "matches": {id: match._asdict() for id, match in matches.items()},
        "questions": [question._asdict() for question in questions],
    }
    (FOLDER / "expected" / "comparisons.json").write_text(json.dumps(plain), encoding="utf-8")


def keep_pyldavis(model):
    arguments = hitopic.to_pyldavis(model, texts("test")[2:], level=0)
    keep("pyldavis", arguments)
    points = arguments["mds"](arguments["topic_term_dists"])
    expect("pyldavis", {"distances": np.linalg.norm(points[:, None] - points, axis=2)})


def keep_public_names():
    modules = [hitopic, hitopic.metrics, hitopic.plot, hitopic.anchors, hitopic.cooccurrence, hitopic.tree]
    named = [(module.__name__, name, getattr(module, name)) for module in modules for name in module.__all__]
    keep("public", [entry for entry in named if callable(entry[2])])


def keep_checkpoint():
    """Interrupt a fit just after its first checkpoint, at step 12 of 24."""
    from hitopic._checkpoint import Checkpoint

    offer = Checkpoint.offer

    def write_and_stop(checkpoint, state):
        offer(checkpoint, state)
        expect("checkpoint", {"losses": tuple(state()["progress"]["losses"])})
        raise KeyboardInterrupt

    # With no integer seed, a fit can repeat these losses only by reading them from the file.
    model = APHTM(**readings.CHECKPOINT_PARAMETERS, random_state=np.random.RandomState(0))
    with patch.object(Checkpoint, "offer", write_and_stop), suppress(KeyboardInterrupt):
        model.set_params(checkpoint=FOLDER / "checkpoint.npz").fit(counts("train"))


def main():
    if any(path.suffix != ".py" and path.name != "__pycache__" for path in FOLDER.iterdir()):
        sys.exit(f"{FOLDER} already holds kept files, and they are never written again.")
    (FOLDER / "expected").mkdir()
    (FOLDER / "corpus.json").write_text(json.dumps(draw_corpus(), ensure_ascii=False), encoding="utf-8")
    models = keep_models()
    keep_unfitted()
    keep_search()
    keep_tensors()
    keep_trees(models)
    keep_pyldavis(models["aphtm-seeded"])
    keep_public_names()
    keep_checkpoint()


if __name__ == "__main__":
    main()
