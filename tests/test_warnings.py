"""A warning says something true, and points at the line that the user wrote."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import hitopic

# Twenty themes with five documents each: few for a leaf, though no leaf is empty.
THIN = np.kron(np.eye(20), np.random.default_rng(0).integers(1, 9, (5, 6)))
WRAPPERS = {
    "bare": lambda model: model,
    "nested": lambda model: make_pipeline(make_pipeline(model), "passthrough"),
    "search": lambda model: GridSearchCV(model, {"level": [0]}, cv=[(np.arange(100), np.arange(100))]),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_the_warning_about_small_leaves(wrap):
    with pytest.warns(UserWarning, match="can fill") as caught:
        wrap(hitopic.APHTM(20, max_iter=0, random_state=0)).fit(THIN)
    assert {warning.filename for warning in caught} == {__file__}
    assert not any(" 0 of them" in str(warning.message) for warning in caught)


def test_no_warning_counts_its_own_stack_level():
    sources = Path(hitopic.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if "warnings.warn(" in path.read_text("utf-8")] == [
        "_validation.py"
    ]
