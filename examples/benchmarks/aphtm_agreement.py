"""How often APHTM refuses embeddings that belong to the texts, and embeddings that do not."""

from collections import defaultdict

import numpy as np
from common import parser, print_table, timed, with_embeddings
from datafiles import count_words, read_embeddings, read_texts
from scipy.stats import ortho_group
from sklearn.decomposition import PCA

from hitopic import APHTM
from hitopic._model.agreement import check_agreement, check_agreement_with_model

# The sizes of the tree for each number of rows. None stands for all rows.
SHAPES, N_DRAWS = {100: (2, 4), 1000: (4, 16), None: (8, 32)}, 5
CHANGES = {
    "Aligned": lambda E, random: E,
    "Shuffled": lambda E, random: random.permutation(E),
    "Off by one": lambda E, random: np.roll(E, 1, axis=0),
    "Second half off by one": lambda E, random: np.vstack([E[: len(E) // 2 + 1], E[len(E) // 2 : -1]]),
    # A random rotation keeps all similarities but no coordinate, as a second encoder would at best.
    "Other encoder": lambda E, random: E @ ortho_group.rvs(E.shape[1], random_state=random),
}


def is_refused(check, *arguments):
    try:
        check(*arguments)
    except ValueError:
        return True
    return False


def trials(texts, E, size, random):
    """Yield the call, the change, and whether it was refused. Odd draws are consecutive rows of the file."""

    def draw(number):
        if size is None:
            return np.arange(len(texts))
        if number % 2:
            return random.integers(len(texts) - size) + np.arange(size)
        return np.sort(random.choice(len(texts), size, replace=False))

    for number in reversed(range(N_DRAWS if size else 1)):
        rows = draw(number)
        X, words = count_words(texts[rows], min_df=2 if size else 5)
        for name, change in list(CHANGES.items())[:-1]:
            yield "fit", name, is_refused(check_agreement, X, change(E[rows], random))
    model, seconds = timed(lambda: APHTM(SHAPES[size], random_state=0).fit(X, embeddings=E[rows]))
    print(f"{X.shape[0]} rows: fit {seconds:.2f} s, check {timed(check_agreement, X, E[rows])[1]:.2f} s")
    for number in range(N_DRAWS if size else 1):
        rows = draw(number)
        X = words.transform(texts[rows])
        for name, change in CHANGES.items():
            yield (
                "later",
                name,
                is_refused(check_agreement_with_model, model._state, X, change(E[rows], random)),
            )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("files", nargs="+", help="files of texts")
    arguments.add_argument("--embeddings", nargs="+", required=True, help="one file for each file of texts")
    results, random = defaultdict(lambda: defaultdict(list)), np.random.default_rng(0)
    for path, embeddings in with_embeddings(arguments.parse_args()):
        (texts,) = read_texts(path)
        full = read_embeddings(embeddings, len(texts))
        for kind, E in {"Full": full, "2-D": PCA(2, random_state=0).fit_transform(full)}.items():
            for size in (size for size in SHAPES if size is None or size < len(texts)):
                for call, name, refused in trials(texts, E, size, random):
                    results[kind, call, size or "all"][name].append(refused)
    rows = [
        [*key, *(f"{sum(found[name])}/{len(found[name])}" if found[name] else "" for name in CHANGES)]
        for key, found in sorted(results.items(), key=lambda item: item[0][:2], reverse=True)
    ]
    print_table("Refused", ["Vectors", "Call", "Rows", *CHANGES], rows)


if __name__ == "__main__":
    main()
