"""The size and the speed of a page with 100,000 titles and 1,000 leaves, in Chromium.

python examples/benchmarks/explorer.py --data DIR [--keep FOLDER]
"""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import load_corpora, parser, print_table, timed
from playwright.sync_api import sync_playwright
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import hitopic

N_TITLES, N_TOPICS, N_REPEATS = 100_000, (10, 100, 1000), 5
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
    ("Search for a word that no title has", TYPE, "xqzzy"),
    ("Clear the search", TYPE, ""),
    ("Open a filter", CLICK, "#filter-0"),
    ("Filter by archive", CLICK, "#group-0"),
    ("Clear the filter", CLICK, "#filters .clear"),
    ("Compare all 1,000 leaves", CLICK, "#level-2"),
    ("Open the filter again", CLICK, "#filter-0"),
    ("Filter while comparing them", CLICK, "#group-1"),
    ("Open a topic", CLICK, "#outline .row"),
]


def write_page(corpora, folder):
    titles = pd.DataFrame(corpora.records("titles")[:N_TITLES])
    if not (folder / "titles.npz").exists():
        vectorizer = CountVectorizer(stop_words="english", min_df=5)
        pipe = make_pipeline(vectorizer, hitopic.APHTM(N_TOPICS, random_state=0)).fit(titles["text"])
        hitopic.save(pipe, folder / "titles.npz")
    pipe = hitopic.load(folder / "titles.npz")
    labels = titles["label"].str.partition("/")
    metadata = {"archive": labels[0], "category": labels[2], "date": pd.to_datetime(titles["date"])}
    table, tree = (
        hitopic.document_table(pipe, titles["text"], metadata=metadata),
        hitopic.get_topic_tree(pipe),
    )
    return timed(lambda: tree.to_html(folder / "titles.html", title="arXiv titles", documents=table))[1]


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


def main(data, folder):
    folder.mkdir(parents=True, exist_ok=True)
    seconds, path = write_page(load_corpora(data), folder), folder / "titles.html"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        times = np.median([visit(browser, path) for _ in range(N_REPEATS)], axis=0).tolist()
    names = ["Open the page", *(name for name, *_ in STEPS)]
    print_table(
        f"{path.stat().st_size / 1e6:.1f} MB, written in {seconds:.1f} s. "
        f"Load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.",
        ["Step", f"Median seconds of {N_REPEATS}", "Of the page's thread"],
        [[name, *each] for name, each in zip(names, times, strict=True)],
    )


if __name__ == "__main__":
    command = parser(__doc__)
    command.add_argument("--keep", type=Path, help="an existing folder that keeps the model and the page")
    arguments = command.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.data, (arguments.keep or Path(scratch)).resolve())
