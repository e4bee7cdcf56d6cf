"""Whether `grow` gives an event of a new month a leaf, and adds nothing for a part of the old texts."""

import numpy as np
from common import parser, print_table
from datafiles import read_texts
from sklearn.pipeline import make_pipeline

import hitopic


def grow(model, texts):
    """Return the grown model, and the ids of its new leaves."""
    grown, old = hitopic.edit.grow(model, texts), hitopic.get_topic_tree(model)
    return grown, [leaf.id for leaf in hitopic.get_topic_tree(grown).levels[-1] if leaf.id not in old]


def measure(old, new, word, by_passage, n_draws):
    model = make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM("auto", random_state=0))
    model = (hitopic.ByPassage(model) if by_passage else model).fit(old)
    (grown, added), event = grow(model, new), [text for text in new if word.lower() in text.lower()]
    of_event, of_old = (
        found[found["topic"].isin(added)]
        for found in (hitopic.mentions(grown, each) for each in (event, old))
    )
    fifths = (np.random.default_rng(seed).permutation(old)[: len(old) // 5] for seed in range(n_draws))
    return [
        f"{of_event['row'].nunique()} of {len(event)}",
        max(of_event.groupby("topic")["row"].nunique(), default=0),
        len(added),
        f"{of_old['row'].nunique() / len(old):.1%}",
        f"{sum(not grow(model, fifth)[1] for fifth in fifths)} of {n_draws}",
    ]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("file", help='a file of texts with the field "date"')
    arguments.add_argument("events", nargs="+", help="a month and a word of its event, as in 2016-06:Orlando")
    arguments.add_argument("--draws", type=int, default=10, help="random fifths of the old texts")
    given = arguments.parse_args()
    texts, dates = read_texts(given.file, "date")
    months = dates.astype("U7")
    rows = (
        [
            word,
            unit,
            *measure(texts[months < month], texts[months == month], word, unit == "passage", given.draws),
        ]
        for month, word in (event.split(":") for event in given.events)
        for unit in ("text", "passage")
    )
    header = ["Event", "Unit", "Its texts in new leaves", "In the largest of them", "New leaves"]
    print_table("Events", [*header, "Old texts in new leaves", "Random fifths that add nothing"], rows)


if __name__ == "__main__":
    main()
