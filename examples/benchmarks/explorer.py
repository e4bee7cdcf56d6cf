"""The size and the speed of a page with up to 100,000 texts in Chromium, and its findings in noise."""

import os
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, print_table, sizes, timed
from datafiles import read_texts, reading
from playwright.sync_api import sync_playwright
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import hitopic

N_TEXTS, N_REPEATS = 100_000, 3
# Runs a step, and returns the seconds until the browser has drawn its result.
TIMER = """async (step) => {
  const start = performance.now();
  STEP;
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return (performance.now() - start) / 1000;
}"""
TYPE = "search.value = step; search.dispatchEvent(new Event('input'))"
OPEN = "history.pushState(null, '', `#${step}`); dispatchEvent(new PopStateEvent('popstate'))"
CLICK = "document.querySelector(step).click()"
# Picks one run's columns, and says which of its cards list a topic.
FINDINGS = """(run) => {
  for (const [id, value] of [["by-group", `group ${run}`], ["by-time", `month ${run}`]]) {
    const menu = document.getElementById(id);
    if (menu) Object.assign(menu, { value }).dispatchEvent(new Event("change"));
  }
  const lists = (name, at = 0) => Boolean(document.querySelectorAll(name)[at].querySelector(".finding"));
  return [lists(".low", run) || lists(".high", run), lists(".groups"), lists(".rising") || lists(".falling")];
}"""
RUNS_PER_PAGE = 20


def make_steps(word, common_word, phrase, *, has_passages, tree):
    leaf, n_levels = (
        max(tree.levels[-1], key=lambda leaf: leaf.size * bool(leaf.anchors)).id,
        len(tree.levels),
    )
    # The first filter of the reviews is their outcome, which would hide its own cards.
    opener = f"#filter-{int(has_passages)}"
    steps = [
        ("First search", TYPE, word),
        ("Search for a common word", TYPE, common_word),
        ("Search for one letter", TYPE, "e*"),
        ("Search for a phrase", TYPE, f'"{phrase}"'),
        ("Search for a word that no text has", TYPE, "xqzzy"),
        ("Clear the search", TYPE, ""),
        ("Open a filter", CLICK, opener),
        ("Filter by a group", CLICK, "#group-0"),
        ("Clear the filter", CLICK, "#filters .clear"),
        ("Compare all leaves", CLICK, f"#level-{n_levels - 1}"),
        ("Open the filter again", CLICK, opener),
        ("Filter while comparing them", CLICK, "#group-1"),
        ("Open a topic", CLICK, "#outline .row"),
    ]
    more = [("Open a leaf", OPEN, leaf), ("Remove an anchor", CLICK, ".remove")]
    return steps + more * has_passages


def of_titles(file, n_topics):
    """Return the tree and the table of whole texts, with their categories and months."""
    texts, labels, dates = (pd.Series(values[:N_TEXTS]) for values in read_texts(file, "label", "date"))
    vectorizer = CountVectorizer(stop_words="english", min_df=5)
    pipe = make_pipeline(vectorizer, hitopic.APHTM(n_topics, random_state=0)).fit(texts)
    parts = labels.str.partition("/")
    metadata = {"branch": parts[0], "category": parts[2], "date": pd.to_datetime(dates.str[:7])}
    return hitopic.get_topic_tree(pipe), hitopic.document_table(pipe, texts, metadata=metadata)


def of_reviews(file, text, columns):
    """Return the tree and the table of a `ByPassage`."""
    with reading(file, f"a CSV file with the columns {[text, *columns]}"):
        rows = pd.read_csv(file, usecols=[text, *columns]).dropna(subset=text)
    pipe = make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM("auto", random_state=0))
    model = hitopic.ByPassage(pipe).fit(rows[text])
    return model.get_topic_tree(), hitopic.document_table(model, rows[text], metadata=rows[columns])


def visit(browser, path, steps):
    """Return the seconds of opening the page and of each step: by the clock, and of the page's own thread."""
    with browser.new_page(viewport={"width": 1366, "height": 800}) as page:
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable")

        def thread_seconds():
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

        page.goto(path.as_uri())
        page.wait_for_function("() => !document.body.ariaBusy")
        page.evaluate(TIMER.replace("STEP", ""))
        times = [(page.evaluate("performance.now() / 1000"), thread_seconds())]
        for _, code, step in steps:
            before = thread_seconds()
            times.append((page.evaluate(TIMER.replace("STEP", code), step), thread_seconds() - before))
        return times


def measure(browser, path, tree, table, words, outcome=None):
    seconds = timed(lambda: tree.to_html(path, documents=table, outcome=outcome), clock=time.process_time)[1]
    steps = make_steps(*words, has_passages="mentions_0" in table, tree=tree)
    times = np.median([visit(browser, path, steps) for _ in range(N_REPEATS)], axis=0).tolist()
    names = ["Open the page", *(name for name, *_ in steps)]
    print_table(
        f"{len(table):,} texts and {len(tree.levels[-1]):,} leaves: {path.stat().st_size / 1e6:.1f} MB, "
        f"written in {seconds:.1f} CPU seconds. Load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.",
        ["Step", f"Median seconds of {N_REPEATS}", "CPU seconds of the page's thread"],
        [[name, *each] for name, each in zip(names, times, strict=True)],
    )


def shuffle(browser, path, tree, table, outcome, group, n_runs):
    """Count the runs in which the opening view lists anything for a shuffled outcome, group and month."""
    random, found = np.random.default_rng(0), []
    columns = {"outcome": table[outcome], "group": table[group], "month": made_up_months(len(table))}
    own = table.iloc[:, : table.columns.get_loc("text") + 1]
    for start in range(0, n_runs, RUNS_PER_PAGE):
        runs = range(min(RUNS_PER_PAGE, n_runs - start))
        shuffled = {f"{name} {run}": random.permutation(columns[name]) for name in columns for run in runs}
        tree.to_html(path, documents=own.assign(**shuffled), outcome=[f"outcome {run}" for run in runs])
        with browser.new_page() as page:
            page.goto(path.as_uri())
            page.wait_for_function("() => !document.body.ariaBusy", timeout=0)
            found += [page.evaluate(FINDINGS, run) for run in runs]
    shares = np.column_stack([found, np.any(found, axis=1)]).mean(axis=0).tolist()
    header = ["Outcome", "Groups", "Rising or falling", "Any"]
    print_table(f"The share of {n_runs} shuffled runs with a finding.", header, [shares])


def made_up_months(n):
    return pd.date_range("2024-01-01", periods=12, freq="MS")[np.arange(n) % 12]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("file", help="a file of texts with labels and dates, or a CSV file of reviews")
    arguments.add_argument("--topics", type=sizes, default=(10, 100, 1000), help="the sizes of three levels")
    arguments.add_argument(
        "--reviews",
        nargs=3,
        metavar=("TEXT", "OUTCOME", "GROUP"),
        help="fit ByPassage to these columns; the rows are repeated to fill the page, with made-up months",
    )
    arguments.add_argument("--shuffles", type=int, default=200, help="the number of runs, for --reviews")
    given = arguments.parse_args()
    if len(given.topics) != 3:
        arguments.error(f"--topics needs three sizes, such as 10,100,1000; got {given.topics}")
    text, outcome, group = given.reviews or [None] * 3
    tree, table = (
        of_reviews(given.file, text, [outcome, group]) if text else of_titles(given.file, given.topics)
    )
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        path = Path(folder, "page.html")
        if given.reviews:
            filled = table.iloc[np.arange(N_TEXTS) % len(table)].assign(month=made_up_months(N_TEXTS))
            measure(browser, path, tree, filled, ["zipper", "the", "runs small"], outcome)
        else:
            measure(browser, path, tree, table, ["quantum", "of", "black hole"])
        if given.reviews and given.shuffles:
            shuffle(browser, path, tree, table, outcome, group, given.shuffles)


if __name__ == "__main__":
    main()
