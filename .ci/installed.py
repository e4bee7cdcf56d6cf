"""Fit each model with the installed package, use the files that it ships, and run its command."""

import subprocess
import sys
from pathlib import Path

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import hitopic

package = Path(hitopic.__file__).parent
assert package.parent.name == "site-packages", package
source = Path(__file__).parents[1] / "hitopic"
for path in source.rglob("*"):
    if path.is_file() and "__pycache__" not in path.parts:
        assert (package / path.relative_to(source)).exists(), f"The package lacks {path}."

texts = ["cat dog pet", "dog pet vet", "tax debt bank", "bank tax loan"] * 10
for model in (hitopic.APHTM(2, random_state=0), hitopic.NeuralNCPD(2, random_state=0)):
    pipe = make_pipeline(CountVectorizer(), model).fit(texts)
    cat, dog, tax = hitopic.predict_path(pipe, ["cat", "dog", "tax"])[:, 0]
    assert cat == dog != tax
    hitopic.get_topic_tree(pipe).to_html("tree.html")
    assert "debt" in Path("tree.html").read_text(encoding="utf-8")

reviews = ["Friendly staff, tasty breakfast.", "The staff was friendly.", "Breakfast is tasty."] * 9
model = hitopic.ByPassage(make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM(2, random_state=0)))
hitopic.save(model.fit(reviews), "passages.npz")
found = hitopic.mentions(hitopic.load("passages.npz"), ["Tasty breakfasts. Friendly staff!"])
assert found["topic"].nunique() == 2, found

Path("notes.csv").write_text("\n".join(["Note", *texts]), encoding="utf-8")
for command in ([Path(sys.executable).with_name("hitopic")], [sys.executable, "-m", "hitopic"]):
    subprocess.run([*command, "fit", "notes.csv", "--text", "Note", "--topics", "2"], check=True)
    assert "tax" in Path("notes-topics/report.html").read_text(encoding="utf-8")
print(f"hitopic {hitopic.__version__} works from {package}")
