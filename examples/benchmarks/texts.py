"""Score TextVectorizer against two settings of CountVectorizer, and phrase names against keyword labels."""

import numpy as np
from common import parser, print_table
from datafiles import name_of, read_texts
from names import plain
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.pipeline import make_pipeline

import hitopic

WORDS = [{"stop_words": "english"}, {}]
CHARACTERS = [{"analyzer": "char", "ngram_range": (1, 2)}, {"analyzer": "char", "ngram_range": (2, 2)}]


def fit(vectorizer, texts, seed):
    return make_pipeline(vectorizer, hitopic.APHTM(random_state=seed)).fit(texts)


def nmi(paths, labels):
    branches = [label.partition("/")[0] for label in labels]
    return [
        normalized_mutual_info_score(branches, paths[:, 0]),
        normalized_mutual_info_score(labels, paths[:, -1]),
    ]


def describes(tree, paths, texts):
    """The share of documents that hold a part of their topic's label, as a mean over the levels."""
    parts = {topic.id: [plain(part) for part in topic.label.split(", ")] for topic in tree}
    rows = zip(paths, map(plain, texts), strict=True)
    return np.mean([any(part in text for part in parts[id]) for path, text in rows for id in path if id])


def score(texts, labels, settings, seed):
    pipe = fit(hitopic.TextVectorizer(), texts, seed)
    paths, tree = hitopic.predict_path(pipe, texts), hitopic.get_topic_tree(pipe)
    stop_words = ENGLISH_STOP_WORDS.union(pipe[0].stop_words_)
    others = [fit(CountVectorizer(min_df=5, **options), texts, seed) for options in settings]
    return [
        *nmi(paths, labels),
        *(value for other in others for value in nmi(hitopic.predict_path(other, texts), labels)),
        np.mean([word in stop_words for topic in tree for word in topic.label.split(", ")]),
        describes(tree, paths, texts),
        describes(hitopic.get_topic_tree(hitopic.edit.name_topics(pipe, texts)), paths, texts),
    ]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("files", nargs="*", help="files of labelled texts in English")
    arguments.add_argument(
        "--unspaced", nargs="+", default=[], help="labelled texts without spaces, as in Chinese"
    )
    arguments.add_argument("--seeds", type=int, default=2)
    given = arguments.parse_args()
    files = [(path, WORDS) for path in given.files] + [(path, CHARACTERS) for path in given.unspaced]
    if not files:
        arguments.error("pass at least one file of labelled texts")

    def rows():
        for path, settings in files:
            texts, labels = (values.tolist() for values in read_texts(path, "label"))
            scores = [score(texts, labels, settings, seed) for seed in range(given.seeds)]
            yield [name_of(path), *np.mean(scores, axis=0)]

    vectorizers = ("TextVectorizer", "First setting", "Second setting")
    scores = [f"{name}: {level} NMI" for name in vectorizers for level in ("root", "leaf")]
    header = ["Corpus", *scores, "Stop words in labels", "Keywords describe", "Names describe"]
    print_table("Texts and names", header, rows())


if __name__ == "__main__":
    main()
