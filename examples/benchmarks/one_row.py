"""The time of `document_table` on one text, against that of `transform`.

python examples/benchmarks/one_row.py                 # fits both models to made-up texts
python examples/benchmarks/one_row.py --save DIR      # and keeps them
python examples/benchmarks/one_row.py DIR/*.npz       # times saved pipelines, of any version
"""

import argparse
from pathlib import Path
from statistics import median

import numpy as np
from common import print_table, timed
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import hitopic

N_THEMES, N_TEXTS, N_REPEATS = 32, 1024, 15
# The table may take twice as long as `transform`, and this many milliseconds more.
ALLOWANCE = 20


def made_up_texts(n_words):
    """Each text has words of its theme, and its part of the vocabulary, so that every word occurs."""
    random = np.random.default_rng(0)
    parts = np.array_split(random.permutation(n_words), N_TEXTS)
    themes = random.integers(30, size=(N_TEXTS, 60)) + 30 * (np.arange(N_TEXTS)[:, None] % N_THEMES)
    return [" ".join(f"w{word}" for word in (*part, *own)) for part, own in zip(parts, themes, strict=True)]


def fitted_pipelines(sizes):
    """Training is cut short, since it changes nothing in the time of one row."""
    for n_words in sizes:
        for model in (hitopic.APHTM(max_iter=1), hitopic.NeuralNCPD(n_init=1, max_iter=1)):
            pipe = make_pipeline(CountVectorizer(), model.set_params(random_state=0))
            yield f"{type(model).__name__}-{n_words}", pipe.fit(made_up_texts(n_words))


def milliseconds(pipe):
    """Return the medians of alternating calls, the limit, and the first table's time."""
    text = [" ".join(list(pipe[0].vocabulary_)[:100])]
    pipe.transform(text)
    calls = (lambda: hitopic.document_table(pipe, text), lambda: pipe.transform(text))
    tables, transforms = zip(
        *([1000 * timed(call)[1] for call in calls] for _ in range(N_REPEATS)), strict=True
    )
    times = (median(transforms), median(tables), 2 * median(transforms) + ALLOWANCE, tables[0])
    return [f"{time:.0f}" for time in times]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, help="saved pipelines")
    parser.add_argument("--words", nargs="+", type=int, default=[4_000, 131_000])
    parser.add_argument("--save", type=Path, help="a folder for the fitted pipelines")
    options = parser.parse_args()
    saved = ((path.stem, hitopic.load(path)) for path in options.files)
    rows = []
    for name, pipe in saved if options.files else fitted_pipelines(options.words):
        if options.save:
            hitopic.save(pipe, options.save / f"{name}.npz")
        rows.append([name, *milliseconds(pipe)])
    print_table("Milliseconds", ["Model", "transform", "document_table", "Limit", "First table"], rows)
