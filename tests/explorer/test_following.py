"""Edits follow the model from page to page, and none is lost."""

import json
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from planted import zipf_texts
from playwright.sync_api import expect

import hitopic
from explorer import reviews
from explorer.pages import button, download, go_to, listed, load, outline, press, run_module, wait_until_open
from hitopic._command import main
from hitopic._hierarchy import make_stamp, parent_id
from hitopic._model.history import history_of
from hitopic._model.lineage import Lineage, find_position
from hitopic._model.unwrap import unwrap
from hitopic.edit._carrying import carry
from hitopic.edit._replay import apply_and_report
from hitopic.tree._history import summary

SAVED = Path(__file__).parents[1] / "saved" / "v3"
ACTIONS = ["rename", "merge", "move", "drop", "group", "refile", "add", "split"]


def random_edit(lineage, draw):
    """Return an edit as a page writes it. Few names and documents make for many clashes."""
    ids = sorted(lineage.ids.values())
    leaves = [id for id in ids if id.count(".") == 2]
    action = draw.choice(ACTIONS + ["add"] * 20 * (len(leaves) < 5))
    id, name, rows = draw.choice(ids), draw.choice(["A", "B", "名"]), draw.sample(range(8), 2)
    other = draw.choice([each for each in ids if each.count(".") == id.count(".")])
    documents = {"rows": rows, "checksums": rows}
    fields = {
        "rename": {"names": {id: name, other: draw.choice([None, name])}},
        "merge": id != other and {"topics": [id, other]},
        "move": "." in id and {"topic": id, "parent": parent_id(other)},
        "drop": not all(leaf.startswith(id) for leaf in leaves) and {"topics": [id]},
        "group": "." in id and {"topics": sorted({id, other}), "name": draw.choice([None, name])},
        "refile": {"topics": draw.choices(leaves, k=2), "follow": False, **documents},
        "add": {"name": name, **draw.choice([{"query": name}, documents])},
        "split": {"topic": draw.choice(leaves), "n_topics": 2},
    }[action]
    return {"action": action, **fields} if fields else random_edit(lineage, draw)


def extend(lineage, draw, n_edits, edits=()):
    """Make these edits and some more. Return them, and their entries in a history."""
    edits, entries = list(edits), []
    for at in range(len(edits) + n_edits):
        edits += [random_edit(lineage, draw)] if at == len(edits) else []
        entries.append(lineage.outcome(summary(edits[at])))
        lineage.record(entries[-1])
    return edits, entries


class Listener:
    """A model that only notes its edits. It has lost document 0, and the others have moved."""

    def __init__(self, history):
        self.lineage, self.made = Lineage(history), []

    def make(self, edit):
        self.made.append(edit)
        self.lineage.record(entry := self.lineage.outcome(summary(edit)))
        return entry

    def find(self, rows, checksums):
        return [checksum + 10 if checksum else None for checksum in checksums]

    def name(self, id):
        return f"at {id}"


def test_the_page_carries_edits_as_python_does(tab):
    start, cases, expected = history_of(unwrap(reviews.model()).topics), [], []
    for seed in range(300):
        draw, ours = random.Random(seed), Lineage(start)
        common = extend(ours, draw, draw.randrange(3))[1]
        edits = extend(Lineage({**start, "entries": common}), draw, 8)[0]
        entries = common + extend(ours, draw, draw.randrange(6), edits[: draw.choice([0, 0, 3, 8])])[1]
        history = {**start, "entries": entries, "stamps": draw.choices(["a", "b", None], k=len(entries) + 1)}
        file = {"model": "a", "edits": edits, "names": draw.choice([None, {}, {"0": "A"}])}
        report = carry(history, len(common), file, listener := Listener(history))
        cases.append([history, len(common), file])
        expected.append([listener.made, report.n_skipped, report.clashes])
        # What the model has got, it does not get again.
        later = {**history, "entries": entries + extend(Lineage(history), draw, 0, listener.made)[1]}
        carry(later, len(common), file, again := Listener(later))
        assert again.made == [], seed
    in_page = """({ carry }, cases) => cases.map((given) => {
        const made = [];
        const find = (rows, checksums) => checksums.map((checksum) => (checksum ? checksum + 10 : null));
        const target = { make: (edit) => made.push(edit), find, name: (id) => `at ${id}` };
        const { nSkipped, clashes } = carry(...given, target);
        return [made, nSkipped, clashes.map(({ text }) => text)];
    })"""
    found = run_module(
        tab,
        "carry",
        f"(module, text) => JSON.stringify(({in_page})(module, JSON.parse(text)))",
        json.dumps(cases),
    )
    assert json.loads(found) == expected
    in_page = "({ findPosition }, text) => JSON.parse(text).map(([all, , file]) => findPosition(all, file))"
    assert run_module(tab, "lineage", in_page, json.dumps(cases)) == [
        find_position(h, f) for h, _, f in cases
    ]
    assert {edit["action"] for made, *_ in expected for edit in made} == set(ACTIONS)
    assert len({clash.split()[0] for *_, clashes in expected for clash in clashes}) == len(ACTIONS) + 1


def test_ids_are_worked_out_as_the_model_gives_them():
    model, draw = reviews.model(), random.Random(0)
    lineage = Lineage(history_of(unwrap(model).topics))
    for _ in range(60):
        if (edit := random_edit(lineage, draw))["action"] in ACTIONS[:5]:
            model = hitopic.edit.apply(model, [edit])
            lineage.record(lineage.outcome(summary(edit)))
            assert sorted(lineage.ids.values()) == sorted(t.id for t in hitopic.get_topic_tree(model))


def run(*arguments):
    assert main(list(map(str, arguments))) == 0


def month(folder, number, themes=range(8), n_rows=160):
    path = folder / f"{number}.csv"
    pd.DataFrame({"Text": zipf_texts(list(themes), n_rows, number)}).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    base = tmp_path_factory.mktemp("first")
    run("fit", month(base, 0, n_rows=320), "--text", "Text", "--topics", "4,8", "--out", base / "out")
    return base / "out"


@pytest.fixture
def out(first, tmp_path):
    return shutil.copytree(first, tmp_path / "out")


@pytest.fixture
def reader(tab):
    """Open a folder's page in a browser of its own."""
    contexts, errors = [], []

    def open_page(folder):
        contexts.append(tab.context.browser.new_context(offline=True))
        page = contexts[-1].new_page()
        page.set_default_timeout(10_000)
        page.on("pageerror", errors.append)
        page.goto((folder / "report.html").as_uri())
        wait_until_open(page)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


def reload(page):
    """Return the clashes that the page then shows, and close them."""
    page.reload()
    wait_until_open(page)
    clashes = page.locator("#clashing li").all_text_contents()
    if clashes:
        button(page, "Close the list").click()
    return clashes


def n_edits(page):
    return int(re.sub(r"\D", "", page.locator("#download").text_content()) or 0)


def rename(page, id, name):
    go_to(page, id)
    press(page, "r")
    page.locator("#answer").fill(name)
    press(page, "Enter")


def log(folder):
    return [edit for edit in hitopic.load(folder / "model.npz")[-1].edits_ if not edit.get("automatic")]


def try_to_edit(page, draw, action, name):
    """Make an edit by keyboard and mouse, if the topic that is drawn allows it."""
    topics = [id for id in listed(page) if id != "none"]
    leaves = [id for id in topics if "." in id]
    go_to(page, draw.choice(topics if action in ("rename", "merge") else leaves))
    if action == "search":
        page.locator("#search").fill(f"t{draw.randrange(8)}w{draw.randrange(3, 9)}")
        expect(page.locator("#found")).not_to_be_empty()
        page.locator("#reader").focus()
    elif action in ("refile", "choose"):
        controls = page.locator("#documents [id^=refile-]" if action == "refile" else "[id^=choose-]")
        controls.nth(draw.randrange(controls.count())).click()
    elif not page.locator(f"#{action}").count():
        return
    keys = {
        "rename": "r",
        "merge": "m",
        "move": "v",
        "group": "g",
        "split": "s",
        "search": "n",
        "choose": "n",
    }
    press(page, *keys.get(action, ""))
    if action == "drop":
        button(page, "Drop").click()
        button(page.get_by_role("dialog"), "Drop").click()
        return
    if action in ("merge", "move", "refile"):
        press(page, *["ArrowDown"] * draw.randrange(4))
    if action == "group":
        press(page, "Enter")
    if action in ("rename", "group", "search", "choose"):
        page.locator("#answer").fill(name)
    press(page, "Enter")


def test_every_random_edit_ends_in_the_model_in_a_page_or_in_a_list(out, reader, tmp_path):
    draw, pages = random.Random(0), [reader(out), reader(out)]
    # If both made the same edit, it would count once. So the kinds that have no name are divided.
    kinds = [["merge", "split", "search"], ["drop", "move", "choose"]]
    made, clashes, files, given = Counter(), [], [], []
    rounds = [([0], [month(tmp_path, 1)]), ([], [month(tmp_path, 2, [0, 9]), "--grow"]), ([1, 0], [])]
    for senders, options in rounds:
        for page, own in zip(pages, kinds, strict=True):
            for at, action in enumerate(draw.sample([*own, "rename", "group", "refile"], 6)):
                n_before, name = n_edits(page), f"Name {made.total()}."
                try_to_edit(page, draw, action, name)
                if n_edits(page) > n_before:
                    made["add" if action in ("search", "choose") else action] += 1
                    given += [name] * (action in ("rename", "group", "search", "choose"))
                # The last edits come after the download.
                if at == 3 and pages.index(page) in senders:
                    files.append(download(page, tmp_path).rename(tmp_path / f"{len(files)}.json"))
                    options = [*options, "--edits", files[-1]]
        run("update", out, *options)
        clashes += [clash for page in pages for clash in reload(page)]
    applied = log(out)
    assert any(edit["action"] == "grow" and edit["added"] for edit in applied)
    applied = [edit for edit in applied if edit["action"] != "grow"]
    waiting = [e for page in pages for e in json.loads(download(page, tmp_path).read_bytes())["edits"]]
    assert set(made) == set(ACTIONS)
    assert min(map(len, (applied, waiting, clashes))) > 0
    assert made == Counter(
        [*(e["action"] for e in applied + waiting), *(c.split()[0].lower() for c in clashes)]
    )
    kept = json.dumps(applied + waiting) + " ".join(clash.partition(": ")[0] for clash in clashes)
    assert [name for name in given if name not in kept] == []
    model = hitopic.load(out / "model.npz")
    texts = pd.read_parquet(out / "rows.parquet")["Text"]
    for path in files:
        assert apply_and_report(model, path, texts, None, None)[1].n_made == 0


def test_two_people_s_files_both_apply_and_each_page_keeps_the_rest(out, reader, tmp_path, capsys):
    hers, his = reader(out), reader(out)
    for page, names in [(hers, {"0": "Hers", "1": "Only hers"}), (his, {"0": "His", "2": "Only his"})]:
        for id, name in names.items():
            rename(page, id, name)
    paths = [download(page, tmp_path).rename(tmp_path / f"{at}.json") for at, page in enumerate([hers, his])]
    rename(hers, "3", "Later")
    load(hers, paths[1])
    expect(hers.locator("#clashing li")).to_contain_text(["to “His”: another edit has named it “Hers”."])
    button(hers, "Close the list").click()
    assert hers.locator("#download").text_content() == "Download 4 edits"
    run("update", out, month(tmp_path, 1), "--replace", "--edits", *paths)
    assert re.search("not applied, from 1.json: Rename 0 .* to “His”", capsys.readouterr().err)
    assert (reload(hers), len(reload(his)), n_edits(his)) == ([], 1, 0)
    assert [outline(hers)[id][1] for id in "0123"] == ["Hers", "Only hers", "Only his", "Later"]
    button(hers, "All topics").click()
    expect(hers.locator("#detail summary")).to_have_text("Your 1 edit, which the model does not have yet")
    expect(hers.locator("#detail li")).to_contain_text(["to “Later”"])


def test_an_edit_that_was_undone_does_not_come_back(show):
    def show_after(*names):
        model = hitopic.edit.apply(reviews.model(), [{"action": "rename", "names": {"1": n}} for n in names])
        return show(hitopic.get_topic_tree(model), documents=reviews.table(model))

    rename(show_after(), "0", "Mine")
    page = show_after("A")
    assert n_edits(page) == 1
    button(page, "Undo").click()
    assert [n_edits(show_after(*names)) for names in ("A", "AB", "")] == [0, 0, 1]


def test_a_kept_refile_follows_its_document_or_is_listed(show):
    tree, table, leaf = hitopic.get_topic_tree(reviews.model()), reviews.table(), reviews.leaf_of(0)
    page = show(tree, documents=table.iloc[8:9], fragment=f"#{leaf}")
    page.locator("#refile-0").click()
    press(page, *reviews.leaf_of(1), "Enter")
    assert listed(show(tree, documents=table.iloc[7:9]))[reviews.leaf_of(1)] == 1
    expect(show(tree, documents=table.iloc[9:]).locator("#clashing")).to_contain_text("lack 1 document")


@pytest.mark.parametrize("form", ["list", "steps"])
def test_edits_that_an_older_page_kept_follow_a_model_that_has_changed(show, form):
    old = hitopic.get_topic_tree(reviews.model())
    edits = [{"action": "rename", "names": {"0": "Applied"}}, {"action": "rename", "names": {"1.0": "Kept"}}]
    steps = {"steps": [{"edit": edits[1]}, {"loaded": edits}, {"edit": edits[0]}], "done": 2}
    key = "hitopic edits " + make_stamp(old["0"]._stamp, [(topic.id, topic.name) for topic in old])
    show(old).evaluate(
        "(item) => localStorage.setItem(...item)", [key, json.dumps(edits if form == "list" else steps)]
    )
    model = hitopic.edit.move(hitopic.edit.apply(reviews.model(), edits[:1]), "1.0", "0")
    page = show(hitopic.get_topic_tree(model))
    assert (n_edits(page), outline(page)[model[-1].edits_[-1]["ids"]["1.0"]][1]) == (1, "Kept")


def test_edits_that_an_older_page_kept_follow_a_folder_through_updates(reader, tmp_path):
    out, file = (
        shutil.copytree(SAVED / "folder", tmp_path / "out"),
        json.loads((SAVED / "edits.json").read_bytes()),
    )
    old = {"model": file["model"], "fingerprint": "0123456789abcdef", "names": file["names"]}
    script = f'<script id="data" type="application/json">{json.dumps(old)}</script>'
    (out / "report.html").write_text(f"<body>{script}", encoding="utf-8")
    page, kept = reader(out), {"steps": [{"edit": edit} for edit in file["edits"]], "done": 3}
    page.evaluate("(kept) => localStorage.setItem('hitopic edits 0123456789abcdef', kept)", json.dumps(kept))
    (first := tmp_path / "first.json").write_text(json.dumps(file | {"edits": file["edits"][:1]}))
    run("update", out, "--edits", first)
    run("update", out)
    assert (reload(page), n_edits(page)) == ([], 2)
    assert outline(page)["2.0"][1] == "Café & 茶"
