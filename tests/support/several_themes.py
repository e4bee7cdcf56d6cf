"""Made-up reviews that each mention a few known themes, one in each clause."""

import numpy as np
from sklearn.pipeline import make_pipeline

import hitopic

THEMES = {
    "zipper": "zipper zippers snag teeth stuck jammed",
    "button": "button buttons buttonhole sewn loose popped",
    "colour": "colour colours faded dye bleeds vivid",
    "price": "price prices expensive bargain cost discount",
    "delivery": "delivery courier parcel arrived late tracking",
    "refund": "refund refunded returns receipt exchange voucher",
}
NEW_THEME = {"smell": "smell odour chemical stinks musty perfume"}
FILLERS = ["honestly", "basically", "actually", "pretty", "totally", "simply", "maybe", "definitely"]


def reviews(n=600, seed=0, themes=THEMES):
    """Return the texts, and for each one its themes in the order of its clauses."""
    random, names, texts, truth = np.random.default_rng(seed), list(themes), [], []
    for _ in range(n):
        own = random.choice(names, min(random.integers(1, 4), len(names)), replace=False).tolist()
        clauses = [
            " ".join(
                ["the", *random.choice(themes[name].split(), 3, replace=False), "is", random.choice(FILLERS)]
            )
            for name in own
        ]
        texts.append("".join(clause + random.choice([", ", "! ", "; "]) for clause in clauses)[:-2])
        truth.append(own)
    return texts, truth


def unfitted(n_topics=(2, 6), **options):
    model = hitopic.APHTM(n_topics, random_state=0, max_iter=1, **options)
    return hitopic.ByPassage(make_pipeline(hitopic.TextVectorizer(), model))


def leaf_of(model, theme):
    """Return the id of the leaf that a clause on this theme is assigned to."""
    return hitopic.predict_path(model, [(THEMES | NEW_THEME)[theme]])[0, -1]


def counted_sizes(model, texts, **options):
    """Return the share of the texts that mention each topic, from the table of mentions alone."""
    table = hitopic.mentions(model, texts, **options)
    return {
        topic.id: table.loc[(table["topic"] + ".").str.startswith(topic.id + "."), "row"].nunique()
        / table["row"].nunique()
        for topic in hitopic.get_topic_tree(model)
    }


def sizes(model):
    return {topic.id: topic.size for topic in hitopic.get_topic_tree(model)}
