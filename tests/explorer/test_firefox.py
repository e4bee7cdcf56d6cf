"""The main uses of the page in Firefox, which Mozilla's Marionette drives."""

import json
import socket

import numpy as np
import pandas as pd
import pytest
import several_themes
from matplotlib.image import imread

import hitopic
from explorer import test_passages as passages
from explorer.pages import library, program
from explorer.reviews import counts, leaf_of, model, table

CONTROL, SHIFT, ENTER, DELETE = "\ue009", "\ue008", "\ue007", "\ue017"


class Firefox:
    def __init__(self, driver, folder):
        self.driver, self.folder = driver, folder

    def until(self, condition):
        return library("marionette_driver").Wait(self.driver, timeout=20).until(lambda _: condition())

    def run(self, script):
        return self.driver.execute_script(script, sandbox=None)

    def texts(self, selector):
        return self.run(f"return [...document.querySelectorAll('{selector}')].map((e) => e.textContent)")

    def open(self, fragment, name="page.html"):
        self.driver.navigate("about:blank")
        self.driver.navigate(f"{(self.folder / name).as_uri()}#{fragment}")
        self.until(lambda: self.texts("body:not([aria-busy]) h2"))

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def press(self, *chords):
        keys = self.driver.actions.sequence("key", "keyboard")
        for chord in chords:
            for key in chord:
                keys.key_down(key)
            for key in reversed(chord):
                keys.key_up(key)
        keys.perform()

    def counts(self):
        rows = self.run(
            """const folded = () => document.querySelector('[aria-expanded="false"] .twist');
            while (folded()) folded().click();
            const chain = ({ id, parent }) => [id, ...(parent.children.length === 1 ? chain(parent) : [])];
            return [...document.querySelectorAll("#outline .row")].flatMap((row) =>
                chain(row.topic).map((id) => [id, Number(row.querySelector(".number").textContent)]));"""
        )
        return {id: count for id, count in rows if count}

    def download(self, selector, pattern):
        self.click(selector)
        return self.until(lambda: next((p for p in self.folder.glob(pattern) if p.stat().st_size), None))


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    binary, folder = program("firefox-esr", "firefox"), tmp_path_factory.mktemp("firefox")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    prefs = {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
    prefs["browser.download.alwaysOpenPanel"] = False
    driver = library("marionette_driver.marionette").Marionette(
        bin=binary, port=port, headless=True, prefs=prefs, gecko_log=str(folder), workspace=str(folder)
    )
    try:
        driver.start_session()
        driver.set_window_rect(width=1366, height=900)
        hitopic.get_topic_tree(model()).to_html(folder / "page.html", documents=table(), outcome="stars")
        yield Firefox(driver, folder)
    finally:
        driver.cleanup()


@pytest.fixture
def firefox(browser):
    yield browser
    browser.run("localStorage.clear()")


def test_reading_filtering_searching_and_the_csv(firefox):
    firefox.open("")
    assert firefox.counts() == counts(table())
    firefox.click(".low .finding")
    for selector in ("#filter-0", "#group-0", "#group-1", "#panel button"):
        firefox.click(selector)
    low = table().query("stars <= 2")
    assert firefox.counts() == counts(low)
    assert len(firefox.texts("article")) == 10
    saved = pd.read_csv(firefox.download("#csv", "*.csv"))
    assert set(saved["row"]) == set(low.index[low["topic_2"] == leaf_of(0)])
    firefox.driver.go_back()
    firefox.until(lambda: firefox.texts(".filter.set") == ["stars: 1×"])
    firefox.open("")
    firefox.press("/", *'"runs small"')
    assert firefox.texts("article mark:not(.keyword)") == ["Runs small"]


def test_edits_replay_in_python_although_history_throws(firefox):
    firefox.open(leaf_of(0))
    firefox.run("history.pushState = history.replaceState = () => { throw new Error('Too many'); }")
    firefox.press("r", *"low", ENTER, "v", ENTER, "m", ENTER)
    firefox.press("g", ENTER, ENTER)
    firefox.click("#refile-0")
    firefox.press(ENTER)
    firefox.counts()
    firefox.click(f'#outline [data-id="{leaf_of(6)}"]')
    firefox.press(DELETE)
    path = firefox.download("#download", "edits-*.json")
    assert len(json.loads(path.read_bytes())["edits"]) == 6
    assert firefox.counts() == counts(table(hitopic.edit.apply(model(), path, X=table()["text"])))


def test_passages_anchors_and_a_picture(firefox):
    fitted, rows = passages.model(), passages.table()
    fitted.get_topic_tree().to_html(firefox.folder / "passages.html", documents=rows)
    firefox.open(leaf := several_themes.leaf_of(fitted, "zipper"), "passages.html")
    found = hitopic.mentions(fitted, rows["text"])
    assert set() < set(firefox.texts("mark.passage")) <= set(found.loc[found["topic"] == leaf, "text"])
    picture = imread(firefox.download('[data-title="shop"] .picture', "*.png"))
    assert (np.ptp(picture[..., :3], axis=-1) > 0.25).mean() > 0.02
    for old in firefox.folder.glob("edits-*.json"):
        old.unlink()
    firefox.click(".remove")
    edited = hitopic.edit.apply(fitted, path := firefox.download("#download", "edits-*.json"), X=rows["text"])
    path.unlink()
    assert firefox.counts() == passages.counts(edited, rows["text"])


def test_quick_undo_and_redo_lose_nothing_beside_an_idle_tab(firefox):
    driver, first = firefox.driver, firefox.driver.current_window_handle
    firefox.open("0")
    driver.switch_to_window(driver.open(type="tab")["handle"])
    firefox.open("0")
    firefox.press(*(key for letter in "abcdefghijklmnopqrs" for key in ("r", letter, ENTER)))
    firefox.press(*[CONTROL + "z"] * 19, *[CONTROL + SHIFT + "z"] * 19)
    assert firefox.texts("#download, h2") == ["Download 19 edits", "s"]
    driver.close()
    driver.switch_to_window(first)
    firefox.until(lambda: firefox.texts("#download, h2") == ["Download 19 edits", "s"])


def test_edits_follow_the_model_across_reloads_and_tabs(firefox):
    def write(pipe, rows):
        hitopic.get_topic_tree(pipe).to_html(firefox.folder / "report.html", documents=table(pipe)[rows])

    driver, first = firefox.driver, firefox.driver.current_window_handle
    write(model(), slice(400))
    firefox.open("0", "report.html")
    firefox.press("r", "a", ENTER)
    firefox.open("1", "report.html")
    firefox.press("r", "b", ENTER)
    write(hitopic.edit.rename(model(), {"0": "theirs"}), slice(None))
    driver.switch_to_window(driver.open(type="tab")["handle"])
    for _ in range(2):
        firefox.open("1", "report.html")
        assert firefox.texts("#download, h2") == ["Download 1 edit", "b"]
        assert firefox.texts("#clashing li") == [
            "Rename 0 “theirs” to “a”: another edit has named it “theirs”."
        ]
    driver.close()
    # This tab still shows the earlier page.
    driver.switch_to_window(first)
    firefox.press("r", "c", ENTER)
    firefox.open("1", "report.html")
    assert firefox.texts("#download, h2") == ["Download 2 edits", "c"]
    firefox.click("#understood")
    firefox.press(CONTROL + "z", CONTROL + "z")
    firefox.open("1", "report.html")
    assert firefox.texts("#download, #clashing li") == ["Download edits"]
