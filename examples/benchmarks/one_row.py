"""Time one text and weigh the saved model, for both models on made-up texts, or for APHTM on your own."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from common import parser, print_table, timed
from datafiles import name_of, read_texts
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import hitopic

N_THEMES, N_TEXTS, N_REPEATS = 32, 1024, 51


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
            yield type(model).__name__, pipe.fit(made_up_texts(n_words))


def real_pipelines(paths):
    for path in paths:
        pipe = make_pipeline(CountVectorizer(stop_words="english", min_df=5), hitopic.APHTM(random_state=0))
        yield f"APHTM, {name_of(path)}", pipe.fit(*read_texts(path))


def megabytes(pipe):
    with TemporaryDirectory() as folder:
        hitopic.save(pipe, path := Path(folder) / "model.npz")
        return f"{path.stat().st_size / 1e6:.1f}"


def milliseconds(pipe):
    """Return the medians of alternating calls, and the first table's time."""
    text = [" ".join(list(pipe[0].vocabulary_)[:100])]
    pipe.transform(text)
    calls = (lambda: hitopic.document_table(pipe, text), lambda: pipe.transform(text))
    tables, transforms = zip(
        *([1000 * timed(call)[1] for call in calls] for _ in range(N_REPEATS)), strict=True
    )
    times = (median(transforms), median(tables), tables[0])
    return [f"{time:.1f}" for time in times]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--words", nargs="+", type=int, default=[4_000, 131_000], help="vocabulary sizes")
    arguments.add_argument("--texts", nargs="+", default=[], metavar="FILE", help="files of texts to fit")
    given = arguments.parse_args()
    pipes = real_pipelines(given.texts) if given.texts else fitted_pipelines(given.words)
    rows = (
        [name, f"{len(pipe[0].vocabulary_):,}", *milliseconds(pipe), megabytes(pipe)] for name, pipe in pipes
    )
    header = ["Model", "Words", "`transform`", "`document_table`", "First call of `document_table`"]
    print_table("Milliseconds", [*header, "File, MB"], rows)


if __name__ == "__main__":
    main()
