"""Reading the page, and working it, as a reader does."""

import base64
import gzip
import importlib
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from hitopic._explorer.page import _asset
from hitopic._explorer.scripts import bundle

# A notebook around its outputs.
HOST = "<!doctype html><meta charset=utf-8><link rel=icon href=data:,><style>h2 {display: none}</style>"


def program(*names):
    """Return the path of the first of these programs. Without one, a test is skipped, but fails in CI."""
    path = next(filter(None, map(shutil.which, names)), None)
    return path or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on PATH")


def library(name):
    """Import a library of the `dev` extra. Without it, a test is skipped, but fails in CI."""
    return importlib.import_module(name) if os.environ.get("CI") else pytest.importorskip(name)


def held_texts(path):
    """Return all that a file holds, with its packed part unpacked."""
    packed = re.search(r'id="corpus" type="text/plain">(.*?)<', html := path.read_text(encoding="utf-8"))[1]
    return html + gzip.decompress(base64.b64decode(packed)).decode()


def run_module(tab, name, function, argument, **data):
    """Call `function(module, argument)` with one of the page's modules, for which data.js exports `data`."""
    stub = "".join(f"export const {key} = {json.dumps(value)};\n" for key, value in data.items())
    script = bundle(name, lambda file: stub if file == "data.js" else _asset(file))
    body = script[script.index("const modules") : script.rindex("})();")]
    tab.goto("about:blank")
    return tab.evaluate(
        f"async (given) => {{ {body} return ({function})(modules.{name}, given); }}", argument
    )


def wait_until_open(page):
    expect(page.locator("body")).not_to_have_attribute("aria-busy", "true")


def tile(page, id):
    return page.locator(f'#map [data-id="{id}"]')


def row(page, id):
    return page.locator(f'#outline [data-id="{id}"]')


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def ids(page, selector):
    return page.locator(selector).evaluate_all("(nodes) => nodes.map((node) => node.dataset.id)")


def focused(page):
    return page.evaluate("document.activeElement.dataset.id ?? document.activeElement.id")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def go_to(page, id, query=""):
    page.evaluate("(id) => { location.hash = id; }", id + query)
    expect(page.locator("#detail .id").first).to_contain_text(f"Topic {id}")


def outline(page):
    """Unfold the list, and return each topic's parent, label and percent or count, by id.

    A parent that has no row of its own, as it only repeats its child, is read from the child's row.
    """
    rows = page.locator("#outline").evaluate(
        """(list) => {
            for (let twist; (twist = list.querySelector('[aria-expanded="false"] .twist')); ) twist.click();
            const text = (row, name) => row.querySelector(name).textContent;
            const shown = new Set([...list.children].map((row) => row.topic));
            const hidden = ({ parent }) =>
                (parent.isTopic && !shown.has(parent) ? [...hidden(parent), parent] : []);
            return [...list.children].flatMap((row) => [
                ...hidden(row.topic).map(({ id, depth, label }) => [id, depth + 1, label]),
                [row.dataset.id, row.topic.depth + 1, text(row, ".label")],
            ].map((fields) => [...fields, text(row, ".number")]));
        }"""
    )
    topics, last = {}, {0: None}
    for id, level, label, size in rows:
        topics[id], last[level] = (last[level - 1], label, float(size.strip("<≤%").replace(",", ""))), id
    return topics


def listed(page):
    return {id: count for id, (*_, count) in outline(page).items() if count}


def tick(page, column, *groups):
    page.locator("#filters").get_by_role("button", name=re.compile(f"^{column}")).click()
    for group in groups:
        page.locator("#groups label", has=page.locator(f'bdi:text-is("{group}")')).click()


def chart(page, title):
    """Return what each bar of a chart says."""
    bars = page.locator(f'#charts [data-title="{title}"] :is(.line, .column)[title]')
    return bars.evaluate_all("(bars) => bars.map((bar) => bar.title)")


def download(page, folder, frame=None, control="#download"):
    with page.expect_download() as started:
        (frame or page).locator(control).click()
    started.value.save_as(path := Path(folder) / started.value.suggested_filename)
    return path


def load(page, path):
    with page.expect_file_chooser() as chooser:
        button(page, "Load edits").click()
    chooser.value.set_files(path)
