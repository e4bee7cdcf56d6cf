"""How often `topic_changes` reports a change in a random part of the texts, and what it says of real news."""

import warnings

import numpy as np
from common import parser, print_table
from datafiles import read_texts
from once import assigned_once
from sklearn.pipeline import make_pipeline

import hitopic

NEW_SHARE = 0.2


def fit(texts):
    return make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM("auto", random_state=0)).fit(texts)


def row(name, tables):
    """Return the parts of the tables with no topic that changed, with no word that rose, and with neither."""
    found = np.array(
        [[table["q_value"].lt(0.05).any(), table["words"].astype(bool).any()] for table in tables]
    )
    return [name, len(tables), *(f"{np.mean(~hits):.1%}" for hits in (*found.T, found.any(axis=1)))]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("file", help='a file of texts with the field "date"')
    arguments.add_argument("--month", required=True, help="the new month, as YYYY-MM; earlier texts are old")
    arguments.add_argument("--draws", type=int, default=100, help="random fifths of the training texts")
    arguments.add_argument("--fits", type=int, default=25, help="fits that each leave out a random fifth")
    given, random = arguments.parse_args(), np.random.default_rng(0)
    warnings.simplefilter("ignore", UserWarning)
    texts, dates = read_texts(given.file, "date")
    months = dates.astype("U7")
    old, new = texts[months < given.month], texts[months == given.month]
    model, fifths = fit(old), random.random((given.draws + given.fits, len(old))) < NEW_SHARE
    with assigned_once():
        seen = [hitopic.topic_changes(model, old, is_new) for is_new in fifths[: given.draws]]
    unseen = [hitopic.topic_changes(fit(old[~is_new]), old, is_new) for is_new in fifths[given.draws :]]
    rows = [row(name, tables) for name, tables in (("Seen by the fit", seen), ("Unseen", unseen)) if tables]
    header = ["New rows", "Draws", "No topic changed", "No word rose", "Neither"]
    print_table(f"A random fifth of {len(old):,} texts as the new rows", header, rows)

    table = hitopic.topic_changes(model, [*old, *new], np.arange(len(old) + len(new)) >= len(old))
    rows = [
        [found.label, f"{found.share_old:.1%}", f"{found.share_new:.1%}", ", ".join(found.words)]
        for found in table.nlargest(5, "difference").itertuples()
    ]
    print_table(f"The leaves that rose most in {given.month}", ["Leaf", "Before", "Now", "Words"], rows)


if __name__ == "__main__":
    main()
