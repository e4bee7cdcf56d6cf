"""The size and the speed of a page with up to 100,000 texts and 1,000 leaves, in Chromium."""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, print_table, sizes, timed
from datafiles import name_of, read_texts
from playwright.sync_api import sync_playwright
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import hitopic

N_TEXTS, N_REPEATS = 100_000, 5
# Runs a step, and returns the seconds until the browser has drawn its result.
TIMER = """async (step) => {
  const start = performance.now();
  STEP;
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return (performance.now() - start) / 1000;
}"""
TYPE = "search.value = step; search.dispatchEvent(new Event('input'))"
CLICK = "document.querySelector(step).click()"
STEPS = [
    ("First search", TYPE, "quantum"),
    ("Search for a common word", TYPE, "of"),
    ("Search for one letter", TYPE, "e*"),
    ("Search for a phrase", TYPE, '"black hole"'),
    ("Search for a word that no text has", TYPE, "xqzzy"),
    ("Clear the search", TYPE, ""),
    ("Open a filter", CLICK, "#filter-0"),
    ("Filter by branch", CLICK, "#group-0"),
    ("Clear the filter", CLICK, "#filters .clear"),
    ("Compare all leaves", CLICK, "#level-2"),
    ("Open the filter again", CLICK, "#filter-0"),
    ("Filter while comparing them", CLICK, "#group-1"),
    ("Open a topic", CLICK, "#outline .row"),
]


def write_page(file, n_topics, path):
    texts, labels, dates = (pd.Series(values[:N_TEXTS]) for values in read_texts(file, "label", "date"))
    vectorizer = CountVectorizer(stop_words="english", min_df=5)
    pipe = make_pipeline(vectorizer, hitopic.APHTM(n_topics, random_state=0)).fit(texts)
    parts = labels.str.partition("/")
    metadata = {"branch": parts[0], "category": parts[2], "date": pd.to_datetime(dates.str[:7])}
    table, tree = hitopic.document_table(pipe, texts, metadata=metadata), hitopic.get_topic_tree(pipe)
    return timed(lambda: tree.to_html(path, title=name_of(file), documents=table))[1]


def visit(browser, path):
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
        for _, code, step in STEPS:
            before = thread_seconds()
            times.append((page.evaluate(TIMER.replace("STEP", code), step), thread_seconds() - before))
        return times


def measure(file, n_topics, path):
    seconds = write_page(file, n_topics, path)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        times = np.median([visit(browser, path) for _ in range(N_REPEATS)], axis=0).tolist()
    names = ["Open the page", *(name for name, *_ in STEPS)]
    print_table(
        f"{path.stat().st_size / 1e6:.1f} MB, written in {seconds:.1f} s. "
        f"Load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.",
        ["Step", f"Median seconds of {N_REPEATS}", "CPU seconds of the page's thread"],
        [[name, *each] for name, each in zip(names, times, strict=True)],
    )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("file", help="a file of texts with labels and dates")
    arguments.add_argument("--topics", type=sizes, default=(10, 100, 1000), help="the sizes of three levels")
    given = arguments.parse_args()
    if len(given.topics) != 3:
        arguments.error(f"--topics needs three sizes, such as 10,100,1000; got {given.topics}")
    with tempfile.TemporaryDirectory() as folder:
        measure(given.file, given.topics, Path(folder, "page.html"))


if __name__ == "__main__":
    main()
