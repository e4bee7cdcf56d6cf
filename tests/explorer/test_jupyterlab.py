"""A tree at the end of a cell, in a real JupyterLab."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect
from sample_trees import news_tree

from explorer.pages import download, library, press, row

PATIENCE_SECONDS = 120


@pytest.fixture
def notebook_url(tmp_path):
    library("jupyterlab")
    nbformat = library("nbformat")
    news_tree().to_json(tmp_path / "tree.json")
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell("import hitopic\nhitopic.TopicTree.from_json('tree.json')")],
        metadata={"kernelspec": {"name": "python3", "display_name": "Python 3"}},
    )
    nbformat.write(notebook, tmp_path / "topics.ipynb")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, token = free.getsockname()[1], secrets.token_hex()
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--expose-app-in-browser"),
        # With these, the server contacts no other host.
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    folders = dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"], str(tmp_path / "own"))
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options],
        cwd=tmp_path,
        env={**os.environ, **folders, "JUPYTER_TOKEN": token},
    )
    try:
        for _ in range(10 * PATIENCE_SECONDS):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0 or server.poll() is not None:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/lab/tree/topics.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait()


def test_the_page_works_in_a_cell_and_keeps_its_keys_to_itself(tab, notebook_url, tmp_path):
    with tab.context.browser.new_page(viewport={"width": 1500, "height": 1000}) as page:
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        page.goto(notebook_url)
        page.wait_for_function(
            "() => window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
        )
        page.locator(".jp-Cell .cm-content").click()
        press(page, "Control+Enter")
        frame = page.frame_locator("iframe.hitopic-explorer")
        row(frame, "1").click()
        # In the notebook, "r" and "m" would change the cell's type.
        press(page, "r", *"Cash", "Enter", "m", "Enter")
        expect(frame.locator("h2")).to_have_text("Cash")
        edits = json.loads(download(page, tmp_path, frame).read_bytes())["edits"]
        assert [edit["action"] for edit in edits] == ["rename", "merge"]
        expect(page.locator(".jp-CodeCell")).to_have_count(1)
        expect(page.locator("iframe.hitopic-explorer + pre")).to_be_hidden()
