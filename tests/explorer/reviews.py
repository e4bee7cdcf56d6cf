"""Reviews with planted topics, ratings, groups and a trend."""

from functools import cache

import numpy as np
import pandas as pd
from planted import planted
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import hitopic

N_ROWS = 800
ODD_TEXTS = [
    "",
    "nothing known here",
    't0w0 t0w1 =1+1 "Runs small", she said.\nIt’s C++ for the CAFÉ',
    "=SUM(A1) t1w0 t1w1 it runs smaller",
    "t2w0 t2w1 甲型流感疫苗 </script><img src=x>",
    "t3w0 t3w1 small runs " + "long " * 700 + "finale",
]


@cache
def reviews():
    """Theme 0 has low ratings and theme 1 high ones. Theme 2 is in one shop, and theme 3 comes late."""
    corpus, random = planted(n_children=4, n_documents=N_ROWS, n_own=6, length=20), np.random.default_rng(0)
    themes, texts = corpus.themes, [*corpus.texts[:-8], *corpus.texts[:2], *ODD_TEXTS]
    days = np.where(themes == 3, random.integers(250, 365, N_ROWS), random.integers(0, 365, N_ROWS))
    frame = pd.DataFrame(
        {
            "review": texts,
            "stars": random.integers(2, 5, N_ROWS) - (themes == 0) + (themes == 1),
            "shop": np.where(themes == 2, "North", random.choice(["North", "South", "=East"], N_ROWS)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days * 2, "D") + pd.Timedelta(hours=9),
            "price": random.lognormal(3, 1, N_ROWS).round(2),
            "title": [f"Title {row}" for row in range(N_ROWS)],
        },
        index=np.arange(N_ROWS) + 1000,
    )
    for name in ("stars", "shop", "day", "price"):
        frame[name] = frame[name].where(random.random(N_ROWS) > 0.03)
    return frame


@cache
def model():
    steps = CountVectorizer(token_pattern=r"[tr]\dw\d"), hitopic.APHTM((2, 4, 8), max_iter=2, random_state=0)
    return make_pipeline(*steps).fit(reviews()["review"])


def table(pipe=None):
    return hitopic.document_table(pipe or model(), reviews()["review"], metadata=reviews())


def leaf_of(theme):
    return table()["topic_2"].iloc[theme]


def counts(rows):
    """Return the number of rows in each topic that has any, and under "none" of those without a topic."""
    ids = pd.concat([rows["topic_0"].fillna("none"), rows["topic_1"], rows["topic_2"]])
    return ids.value_counts().to_dict()
