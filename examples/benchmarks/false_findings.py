"""How often the tables and the explorer report a difference that is not there, and find one that is.

Each outcome is shuffled over the rows, so no topic really differs. Then true effects are planted.
"""

import shutil
import tempfile
import warnings
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, print_table
from datafiles import reading
from once import assigned_once
from playwright.sync_api import sync_playwright
from sklearn.pipeline import make_pipeline

import hitopic

# A page has so many shuffles, as outcomes and as groups.
PER_PAGE = 20
# Returns, for each column, whether the opening view lists a topic for it as an outcome, and as groups.
READ_PAGE = """(names) => {
  document.querySelector(".levels .switches button:last-child")?.click();
  const listed = (selector, at = 0) => [...document.querySelectorAll(`#findings ${selector}`)[at]
    .querySelectorAll(".finding")].map((each) => each.dataset.id);
  const pick = (menu, name) => {
    const control = document.getElementById(`by-${menu}`);
    if (control) Object.assign(control, { value: name }).dispatchEvent(new Event("change"));
  };
  return names.map((name, at) => {
    pick("group", name);
    pick("time", `year ${name}`);
    const outcome = [...listed(".low", at), ...listed(".high", at)];
    return [outcome, listed(".groups"), [...listed(".rising"), ...listed(".falling")]];
  });
}"""


class Corpus:
    """The rows that have a leaf."""

    def __init__(self, frame, text, cluster, by_passage):
        texts = frame[text].fillna("")
        model = make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM("auto", random_state=0))
        self.model = (hitopic.ByPassage(model) if by_passage else model).fit(texts)
        self.frame = frame[hitopic.predict_path(self.model, texts)[:, -1] != ""]
        self.texts, self.clusters = self.frame[text], self.frame[cluster].factorize()[0]
        self.table = hitopic.document_table(self.model, self.texts).drop(columns="text")
        self.tree, self.mentions = (
            hitopic.get_topic_tree(self.model),
            hitopic.mentions(self.model, self.texts),
        )

    def outcomes(self, values, cluster=None, count="texts"):
        return hitopic.topic_outcomes(self.model, self.texts, values, level=-1, count=count, cluster=cluster)

    def effects(self, values, cluster=None, count="texts"):
        options = {"level": -1, "count": count, "cluster": cluster}
        return hitopic.topic_effects(self.model, self.texts, "x", {"x": values}, **options)

    def page(self, browser, draws, cluster, random):
        """Return what the opening view lists for each draw as an outcome and as groups, and for years."""
        found = []
        with tempfile.TemporaryDirectory() as folder:
            for start in range(0, len(draws), PER_PAGE):
                columns = {f"x{at}": values for at, values in enumerate(draws[start : start + PER_PAGE])}
                years = {f"year {name}": random.integers(2010, 2020, len(self.table)) for name in columns}
                units = {} if cluster is None else {"unit": cluster}
                options = {"outcome": list(columns), "cluster": "unit" if units else None}
                table = self.table.assign(**columns, **years, **units)
                self.tree.to_html(path := Path(folder, "page.html"), documents=table, **options)
                with browser.new_page() as page:
                    page.goto(path.as_uri())
                    page.wait_for_function("() => !document.body.ariaBusy", timeout=0)
                    found += page.evaluate(READ_PAGE, list(columns))
        return found


def kinds(corpus, columns, random):
    """Return, by name, functions that draw an outcome that has nothing to do with the topics."""
    n_rows = len(corpus.frame)
    flags = {f"{rate:.0%} flag": np.arange(n_rows) < rate * n_rows for rate in (0.01, 0.04)}
    values = (
        flags | {name: corpus.frame[name] for name in columns} | {"Lognormal": random.lognormal(size=n_rows)}
    )
    return {name: lambda own=own: random.permutation(np.asarray(own, float)) for name, own in values.items()}


def summary(tables):
    """Return the part of the tables that have any finding, and the part of the intervals that cover."""
    covered = pd.concat([(t["low"].le(0) & t["high"].ge(0))[t["low"].notna()] for t in tables])
    return f"{np.mean([t['q_value'].lt(0.05).any() for t in tables]):.1%}", f"{covered.mean():.1%}"


def shuffled(corpus, browser, draw, n_runs, random):
    """Return one row for each table and each card."""
    draws, clusters, cells = [draw() for _ in range(n_runs)], corpus.clusters, {}
    settings = {
        "": (draws, None),
        ", with `cluster=`": (draws, clusters),
        ", one value a cluster": ([values[clusters] for values in draws], clusters),
    }
    for method in (corpus.outcomes, corpus.effects):
        for name, (own, cluster) in settings.items():
            found = summary([method(values, cluster) for values in own])
            cells[f"`topic_{method.__name__}`{name}"] = "{} ({})".format(*found)
        if isinstance(corpus.model, hitopic.ByPassage):
            found = summary([method(values, count="passages") for values in draws])
            cells[f'`topic_{method.__name__}`, with `count="passages"`'] = "{} ({})".format(*found)
    for name, (own, cluster) in settings.items() if browser else ():
        listed = np.array([list(map(bool, each)) for each in corpus.page(browser, own, cluster, random)])
        cells[f"The page{name}"] = f"{listed.any(axis=1).mean():.1%}"
        for card, hits in zip(("outcome", "groups", "trend"), listed.T, strict=True) if not name else ():
            cells[f"... its {card} cards"] = f"{hits.mean():.1%}"
    return cells


def planted(corpus, browser, n_runs, random):
    """Plant an effect in the leaf that is nearest to 100 texts, and see how often it is found."""
    texts_of = corpus.mentions.groupby("topic")["row"]
    sizes = texts_of.nunique()
    leaf = (sizes - 100).abs().idxmin()
    n_rows, rows = len(corpus.frame), []
    inside = np.isin(np.arange(n_rows), texts_of.get_group(leaf))
    stars = [0.04, 0.07, 0.13, 0.21, 0.55], [0.12, 0.15, 0.2, 0.21, 0.32]
    effects = {
        "15% against 1%": (lambda: 1.0 * (random.random(n_rows) < np.where(inside, 0.15, 0.01)), 0.14),
        "3.5 stars against 4.2": (
            lambda: np.where(inside, *(random.choice(5, n_rows, p=p) + 1.0 for p in stars[::-1])),
            np.subtract(*stars[::-1]) @ np.arange(5),
        ),
        "Lognormal, 2.5 times as high": (
            lambda: random.lognormal(size=n_rows) * np.where(inside, 2.5, 1),
            1.5 * np.exp(0.5),
        ),
    }
    for name, (draw, truth) in effects.items():
        draws = [draw() for _ in range(n_runs)]
        tables = [
            pd.concat([method(values, cluster).set_index("topic").loc[[leaf]] for values in draws])
            for method in (corpus.outcomes, corpus.effects)
            for cluster in (None, corpus.clusters)
        ]
        shares = [table["q_value"].lt(0.05).mean() for table in tables]
        listed = (
            [leaf in each[0] for each in corpus.page(browser, draws, None, random)] if browser else np.nan
        )
        covered = (tables[0]["low"].le(truth) & tables[0]["high"].ge(truth)).mean()
        rows.append(
            [name, *(f"{share:.1%}".replace("nan%", "-") for share in (*shares, np.mean(listed), covered))]
        )
    header = [
        "`topic_outcomes`",
        "With `cluster=`",
        "`topic_effects`",
        "With `cluster=`",
        "The page",
        "Coverage",
    ]
    print_table(f"Runs that find an effect in a leaf of {sizes[leaf]} texts", ["Effect", *header], rows)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("file", help="a CSV file")
    arguments.add_argument("--text", required=True, help="the column of texts")
    arguments.add_argument("--cluster", required=True, help="the column of products, authors or other units")
    arguments.add_argument("--outcomes", nargs="*", default=[], help="columns of numbers to shuffle")
    arguments.add_argument("--runs", type=int, default=200, help="how often to shuffle each")
    arguments.add_argument("--rows", type=int, help="use a random sample of so many rows")
    arguments.add_argument("--by-passage", action="store_true", help="count the texts that mention a topic")
    arguments.add_argument("--no-page", action="store_true", help="leave out the page, which needs Chromium")
    given, random = arguments.parse_args(), np.random.default_rng(0)
    warnings.simplefilter("ignore", UserWarning)
    with reading(given.file, "a CSV file with the columns that the options name"):
        frame = pd.read_csv(given.file)[[given.text, given.cluster, *given.outcomes]].dropna()
    frame = frame.sample(min(given.rows, len(frame)), random_state=0) if given.rows else frame
    corpus = Corpus(frame, given.text, given.cluster, given.by_passage)
    with assigned_once(), ExitStack() as stack:
        browser = None
        if not given.no_page:
            chromium = stack.enter_context(sync_playwright()).chromium
            browser = chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        draws = kinds(corpus, given.outcomes, random)
        found = pd.DataFrame({n: shuffled(corpus, browser, d, given.runs, random) for n, d in draws.items()})
        title = (
            f"Runs with any finding among {len(corpus.tree.levels[-1])} leaves (and intervals that cover 0)"
        )
        print_table(title, ["", *found], found.reset_index().to_numpy())
        planted(corpus, browser, given.runs, random)


if __name__ == "__main__":
    main()
