"""How many names hold a phrase that few of their topic's texts have, and how long naming takes."""

import time

import numpy as np
import regex
from common import parser, print_table, timed
from datafiles import TEXTS, name_of, read_records, reading
from sklearn.pipeline import make_pipeline

import hitopic

FAIR_SHARE = 0.1


def plain(text):
    """Put a space on both sides of each word and each Chinese character, so that only whole ones match."""
    words = regex.findall(r"\p{Han}|[^\W\p{Han}]+", text.lower())
    return f" {' '.join(words)} "


def least_share(name, texts):
    """Return the share of the texts that hold the name's rarest phrase, letter for letter."""
    phrases = map(plain, regex.sub(r" \([\d.]+\)$", "", name).split(", "))
    return min(np.mean([phrase in text for text in texts]) for phrase in phrases)


def measure(texts, by_passage, n_shown):
    model = make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM("auto", random_state=0))
    model, fitting = timed(
        (hitopic.ByPassage(model) if by_passage else model).fit, texts, clock=time.process_time
    )
    model, naming = timed(hitopic.edit.name_topics, model, texts, clock=time.process_time)
    tree, mentions, plain_texts = (
        hitopic.get_topic_tree(model),
        hitopic.mentions(model, texts),
        list(map(plain, texts)),
    )
    rare = {True: [], False: []}
    for topic in tree:
        own = mentions[(mentions["topic"] + ".").str.startswith(f"{topic.id}.")]
        if len(own):
            rare[not topic.children].append(
                least_share(topic.name, [plain_texts[row] for row in own["row"].unique()]) < FAIR_SHARE
            )
    leaves = tree.levels[-1]
    for at in np.random.default_rng(0).permutation(len(leaves))[:n_shown]:
        own = mentions["text"][mentions["topic"] == leaves[at].id].sample(frac=1, random_state=0)[:5]
        print(leaves[at].name, *(" ".join(text.split())[:100] for text in own), sep="\n    ")
    return [len(leaves), *(f"{np.mean(hits):.1%}" for hits in rare.values()), f"{naming / fitting:.2f}"]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("files", nargs="*", help="files of texts, which are fitted whole")
    arguments.add_argument("--by-passage", nargs="+", default=[], help="files of texts for ByPassage")
    arguments.add_argument(
        "--text", default="text", help='the field with the texts, in a file without "text"'
    )
    arguments.add_argument("--show", type=int, default=0, help="print so many random names, with some texts")
    given, rows = arguments.parse_args(), []
    for unit, paths in (("text", given.files), ("passage", given.by_passage)):
        for path in paths:
            with reading(path, TEXTS):
                texts = [
                    str(record.get("text") or record.get(given.text) or "") for record in read_records(path)
                ]
            rows.append(
                [name_of(path), unit, *measure(list(filter(None, texts)), unit == "passage", given.show)]
            )
    header = [
        "Corpus",
        "Unit",
        "Leaves",
        "Leaves with a rare phrase",
        "Parents with one",
        "Time of naming / fit",
    ]
    print_table("Names with a phrase that under a tenth of their texts hold", header, rows)


if __name__ == "__main__":
    main()
