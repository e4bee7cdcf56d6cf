"""Naming through the `llm` library, against servers that these tests start on the loopback address."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
import warnings
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic.edit._naming_answers import read_answer
from hitopic.edit._naming_llm import LanguageModel

pytest.importorskip("llm")

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
THEMES = ["The zipper broke on day {}.", "The delivery was {} days late."]
TEXTS = [text.format(n) for n in range(12) for text in THEMES]


@pytest.fixture(scope="module")
def pipe():
    return make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM(2, random_state=0)).fit(TEXTS)


@pytest.fixture(autouse=True)
def register(tmp_path, monkeypatch, scripted):
    """Hide the user's keys and models. The result tells `llm` of a local server, as a user would."""
    monkeypatch.setenv("LLM_USER_PATH", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{scripted.server_port}/v1")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)

    def register(port):
        entry = {"model_id": "local", "model_name": MODEL, "api_base": f"http://127.0.0.1:{port}/v1"}
        (tmp_path / "extra-openai-models.yaml").write_text(json.dumps([entry]))
        return LanguageModel("local")

    return register


@pytest.fixture
def scripted():
    """A server that notes each prompt, and streams its next answer. With none left, it sends an error."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.prompts.append(request["messages"][-1]["content"])
            server.limits.append(request.get("max_tokens"))
            self.send_response(200 if server.answers else 400)
            self.end_headers()
            for part in server.answers.pop(0) if server.answers else ():
                chunk = {"choices": [{"index": 0, "delta": {"content": part}}]}
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.prompts, server.limits, server.answers = [], [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_it_says_what_it_sends_and_to_whom_before_it_does(pipe, scripted, register):
    model, scripted.answers = (
        register(scripted.server_port),
        [['{"name":', ' "One"}'], ["Two\n", *"on " * 999]],
    )
    assert (
        f"400 characters of up to 9 texts to local, at http://127.0.0.1:{scripted.server_port}."
        in model.notice()
    )
    assert scripted.prompts == []
    named = hitopic.edit.name_topics(pipe, [text + " more" * 200 for text in TEXTS], ask=model)
    assert {topic.name for topic in hitopic.get_topic_tree(named)} == {"One", "Two"}
    for prompt in scripted.prompts:
        quoted = [json.loads(line[2:]) for line in prompt.splitlines() if line.startswith('- "The')]
        assert 1 < len(quoted) <= 9
        assert {len(text.removesuffix("...")) for text in quoted} == {400}


def test_the_notice_follows_the_environment_and_shows_no_password(scripted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://me:secret@127.0.0.1:{scripted.server_port}/v1")
    assert LanguageModel("gpt-4o-mini").notice().endswith(f"at http://127.0.0.1:{scripted.server_port}.")


def test_a_model_that_thinks_first_gets_no_limit(scripted, register):
    model, scripted.answers = register(scripted.server_port), [["One"], ["<think>Hm"], ["Two"], ["Three"]]
    assert [model("Name it.") for _ in range(3)] == ["One", "Two", "Three"]
    assert scripted.limits == [60, 60, None, None]


def test_nothing_more_is_sent_to_a_server_that_keeps_failing(scripted, register):
    model = register(scripted.server_port)
    for _ in range(6):
        with pytest.raises(Exception, match="400"):
            model("Name it.")
    assert len(scripted.prompts) == 3


@pytest.mark.parametrize(
    ("name", "message"), [("", "no model named"), ("nonesuch", "llm models"), ("gpt-4o-mini", "llm keys set")]
)
def test_an_unusable_model_is_refused_at_once(name, message):
    with pytest.raises(ValueError, match=message):
        LanguageModel(name)


@pytest.fixture
def real_server(tmp_path):
    """The port of `transformers serve`, with a small model. With HITOPIC_REQUIRE_LLM set, it never skips."""
    give_up = pytest.fail if os.environ.get("HITOPIC_REQUIRE_LLM") else pytest.skip
    folders = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    if not (program := shutil.which("transformers", path=folders)):
        give_up('There is no server. Run: pip install "transformers[serving]"')
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "serve", MODEL, "--host", "127.0.0.1", "--port", str(port), "--device", "cpu"]
    settings = os.environ | {"HF_HUB_OFFLINE": "1"}
    with (
        (tmp_path / "server.log").open("w") as log,
        subprocess.Popen([*command, "--dtype", "float32"], stdout=log, stderr=log, env=settings) as server,
    ):
        try:
            deadline = time.monotonic() + 200
            while not is_listening(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    end = (tmp_path / "server.log").read_text()[-300:]
                    give_up(
                        f"The server did not start. Get its model with `hf download {MODEL}`. It said: {end}"
                    )
                time.sleep(0.2)
            yield port
        finally:
            server.kill()


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.slow
def test_a_real_model_names_the_topics(pipe, real_server, register):
    model, answers = register(real_server), []
    # So small a model may miss a topic, which then gets its phrases.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        named = hitopic.edit.name_topics(
            pipe, TEXTS, ask=lambda prompt: answers.append(model(prompt)) or answers[-1]
        )
    tree = hitopic.get_topic_tree(named)
    names = [tree[id].name for id in hitopic.predict_path(pipe, TEXTS[:2])[:, -1]]
    assert len(answers) >= 2
    assert set(names) & set(map(read_answer, answers))
    assert re.search("zip|broke", names[0].lower())
    assert re.search("deliver|late", names[1].lower())
