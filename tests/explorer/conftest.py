"""One real Chromium for all tests. A request, a dialog or a console message fails any of them."""

import pytest
from playwright.sync_api import sync_playwright

from explorer.pages import program, wait_until_open

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="package")
def tab():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield (
            playwright.chromium.launch(executable_path=path, args=QUIET).new_context(offline=True).new_page()
        )


@pytest.fixture
def show(tab, tmp_path):
    """Open a tree, or a page given as text."""
    page, surprises = tab, []
    page.set_default_timeout(10_000)
    page.emulate_media(color_scheme="light")
    listeners = dict.fromkeys(["console", "pageerror", "dialog"], lambda event: surprises.append(repr(event)))
    listeners["request"] = lambda r: r.url.startswith(tmp_path.as_uri()) or surprises.append(r.url)
    for event, listener in listeners.items():
        page.on(event, listener)

    def show(source, *, width=1280, fragment="", name="tree.html", **options):
        path = tmp_path / name
        if isinstance(source, str):
            path.write_text(source, encoding="utf-8")
        else:
            source.to_html(path, **options)
        page.set_viewport_size({"width": width, "height": 760})
        page.goto("about:blank")
        page.goto(path.as_uri() + fragment)
        if not isinstance(source, str):
            wait_until_open(page)
        return page

    yield show
    if page.url.startswith("file:"):
        page.evaluate("localStorage.clear()")
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert surprises == []
