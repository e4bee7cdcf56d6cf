"""Opening the kept files of a released format, and comparing what is read from them."""

import pickle

import numpy as np

import hitopic

# Relative and absolute tolerances. Processors and thread counts round sums differently.
TOLERANCES = {"float64": (1e-8, 1e-12), "float32": (1e-4, 1e-6)}
# The kept weights of split and grown topics came from word counts that were summed in float32. Exact
# sums move them by up to 2e-6 of their value.
_SUMMED_IN_FLOAT32, _AFTER_FLOAT32_SUMS = {"aphtm-edited", "aphtm-grown", "aphtm-v1-edited"}, (1e-5, 1e-12)


class Kept:
    def __init__(self, folder):
        self.folder = folder

    def unpickle(self, name):
        return pickle.loads((self.folder / f"{name}.pkl").read_bytes())

    def open_model(self, name, form):
        return hitopic.load(self.folder / f"{name}.npz") if form == "file" else self.unpickle(name)

    def expected(self, name):
        with np.load(self.folder / "expected" / f"{name}.npz") as arrays:
            return dict(arrays)


def assert_reads(reading, wanted, tolerance=None, *, model=None):
    """Compare two readings of `model`. Only parameters may have been added since the release."""
    assert {key for key in reading.keys() - wanted.keys() if not key.startswith("parameters/")} == set()
    for key, old in wanted.items():
        new = reading[key]
        assert new.shape == old.shape, key
        if key == "shares":
            continue  # Shares are now counts of the paths; test_version_2 checks them.
        if key == "predict_path":
            # A row with no known word, or of a dropped topic, used to get a path all the same.
            is_filed = new[:, 0] != ""
            assert new[is_filed].tolist() == old[is_filed].tolist()
            assert is_filed.mean() >= 0.75
        elif old.dtype.kind == "f":
            assert new.dtype == old.dtype, key
            rtol, atol = tolerance or TOLERANCES[old.dtype.name]
            if model in _SUMMED_IN_FLOAT32 and key.startswith("transform"):
                rtol, atol = np.maximum((rtol, atol), _AFTER_FLOAT32_SUMS)
            np.testing.assert_allclose(new, old, rtol=rtol, atol=atol, err_msg=key)
        else:
            assert new.tolist() == old.tolist(), key


def stored_again(model, form, folder):
    if form == "pickle":
        return pickle.loads(pickle.dumps(model))
    hitopic.save(model, folder / "again.npz")
    return hitopic.load(folder / "again.npz")
