"""--labels and --checked."""

import numpy as np
import pandas as pd
import pytest
from commands import run, sheet
from planted import zipf_texts
from several_themes import THEMES, reviews

from hitopic._command import codes
from hitopic._command.rows import Rows, Settings


def read(labels, checked=None, missing=()):
    cells = pd.DataFrame({"code": labels, "check": checked or ""}, dtype=object)
    settings = Settings("", "text", labels="code", checked="check", missing=list(missing))
    return codes.read(Rows(cells, cells[[]], cells["code"]), settings)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("App ; Billing;", ["App", "Billing"]),
        ("App;App", ["App"]),
        ("Billing, Price, value", ["Billing", "Price, value"]),
        ('["App", "Price, value"]', ["App", "Price, value"]),
        ("['App' 'Billing']", ["App", "Billing"]),
        ("[Other]", ["[Other]"]),
        *((cell, []) for cell in ("No code", "no code applies", "[]", "None")),
        *((cell, None) for cell in ("", "NA", "?", "x")),
    ],
)
def test_what_a_cell_says(cell, expected):
    others = ["App", "Billing", "Price, value", "Billing, App", ""]
    assert read([cell, *others], missing=["x"])[0][0] == expected


def test_both_columns_spell_a_code_alike():
    with pytest.warns(UserWarning, match="'APP' counts as 'App'"):
        labels, checked = read(["App", "App", "Billing", ""], ["", "", "", "APP;Billing"])
    assert (labels[0], checked[3]) == (["App"], ["App", "Billing"])
    assert read(["None", "App", ""])[0] == [["None"], ["App"], None]


def test_several_codes_in_a_cell_give_passages(page, capsys):
    texts, truth = reviews(300, themes=dict([*THEMES.items()][:5]))
    named = [[own for own in themes if own != "price"] for themes in truth]
    cells = [";".join(own) or "no code" for own in named[:150]] + [""] * 150
    pd.DataFrame({"a": texts, "code": cells}).to_csv("a.csv", index=False)
    run("fit a.csv --text a --labels code --unit text --out out", status=1)
    assert "has several codes" in capsys.readouterr().err
    run("fit a.csv --text a --labels code --out out")
    assert "Chose --unit passage, since a text can have several codes." in capsys.readouterr().out
    roots = sheet("Topics").dropna(subset="precision").set_index("label")
    counts = pd.Series(named).explode().value_counts()
    assert roots["n_documents"].to_dict() == pytest.approx(counts.to_dict(), rel=0.05)


@pytest.mark.slow
def test_a_checked_sample_corrects_the_shares_of_its_own_file(page, capsys):
    def write(name, seed, n_coded, n_checked):
        random = np.random.default_rng(seed)
        themes = random.integers(3, size=900)
        # A third of the texts that read like "A" are truly "B", which no model can see.
        truth = np.array([*"ABC"])[np.where((themes == 0) & (random.random(900) < 1 / 3), 1, themes)]
        table = pd.DataFrame({"a": zipf_texts(list(themes), 900, seed), "Shop": np.resize([*"xy"], 900)})
        table["code"] = pd.Series(np.array([*"ABC"])[themes[:n_coded]])
        table["check"] = pd.Series(truth).iloc[n_coded:].sample(n_checked, random_state=0)
        table.to_csv(name, index=False)
        return (truth[n_coded:] == "A").mean()

    true_share = write("may.csv", 0, 60, 300)
    write("june.csv", 1, 0, 0)
    run("fit may.csv --text a --checked check", status=1)
    run("fit may.csv --text a --labels code --checked code", status=1)
    assert "is also coded in 'code'" in capsys.readouterr().err
    run("fit may.csv --text a --labels code --checked check --by Shop --out out")
    first = sheet("Corrected shares")
    share, low, high = first.query("label == 'A' and group == 'all'")[["share", "low", "high"]].iloc[0]
    topic = sheet("Topics").set_index("label").loc["A"]
    assert low < true_share < high < topic["share (the model's count)"]
    assert set(first["group"]) == {"all", "x", "y"}
    out = capsys.readouterr().out
    assert "A code's share is the model's count" in out
    assert (
        f"{share:.1%}  {low:.1%} to {high:.1%}  A"
        in out.partition("Shares, corrected by 300 checked rows")[2]
    )
    run("update out june.csv")
    assert "Shares of may.csv, corrected by 300" in capsys.readouterr().out
    pd.testing.assert_frame_equal(sheet("Corrected shares"), first)
    extras = page["extras"]
    assert (extras.checked_in, extras.corrected[topic["id"]][0]) == ("may.csv", pytest.approx(share))
    assert extras.accuracy[topic["id"]] == tuple(topic[["precision", "recall", "n_coded"]])
    pd.read_csv("june.csv").assign(check=lambda own: own["a"].str.contains("t0w").map({True: "A"})).to_csv(
        "b.csv"
    )
    run("update out b.csv --replace --checked check", status=1)
    assert "cannot correct the shares: checked is not a random sample" in capsys.readouterr().err
    run("update out b.csv --replace")
    assert (page["extras"].corrected, "=RAND()" in capsys.readouterr().err) == ({}, True)


@pytest.mark.parametrize(
    ("n_checked", "names"),
    [([50, 45, 55], [""]), ([50, 45, 0], ["a, b"]), ([50, 0, 200], ["a", "c"]), ([0, 0, 0], [])],
)
def test_files_are_pooled_only_if_they_were_sampled_alike(n_checked, names):
    is_checked = np.concatenate([np.arange(500) < n for n in n_checked])
    found = codes._populations(pd.Series(np.repeat([*"abc"], 500)), is_checked, np.ones(1500, dtype=bool))
    assert [name for name, _ in found] == names
