"""Fit both models with the installed package, and use the files that it ships."""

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
print(f"hitopic {hitopic.__version__} works from {package}")
