"""Run a quick part of the tests on the oldest NumPy, SciPy and scikit-learn that setup.cfg allows.

They are installed in the folder given as the first argument, and shadow the environment's own in this
process and its children. The environment, with its torch, stays as it is. Further arguments go to
pytest, in place of the quick tests.
"""

import configparser
import importlib
import os
import subprocess
import sys
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

# The newest pandas refuses the oldest NumPy, so it goes back too.
MODULES = {"numpy": "numpy", "scipy": "scipy", "scikit-learn": "sklearn", "pandas": "pandas"}
# The tests pass Arrow tables, and the newest pyarrow needs NumPy 2.
ARROW = "pyarrow==17.0.0"
QUICK_TESTS = [
    "tests/command/test_files.py",
    "tests/compute/test_nnls.py",
    "tests/compute/test_sparse.py",
    "tests/model/test_pipeline.py",
    "tests/ncpd/test_cp.py",
    "tests/ncpd/test_units.py",
    "tests/passages",
    "tests/storage/test_files.py",
    "tests/tables",
    "tests/test_docstrings.py",
    "tests/test_sklearn.py::test_a_pipeline_with_a_classifier",
    "tests/test_sklearn.py::test_topic_pipeline_hands_over_the_vocabulary",
    "tests/test_sklearn.py::test_the_vocabulary_follows_selection_and_nesting",
    "tests/test_tensor.py",
    "tests/text",
    "tests/clusters/test_wordspace.py",
]


def oldest_versions():
    setup = configparser.ConfigParser()
    setup.read("setup.cfg", encoding="utf-8")
    lines = setup["options"]["install_requires"].strip().splitlines()
    requirements = map(Requirement, [*lines, setup["options.extras_require"]["pandas"]])
    bounds = {r.name: bound.version for r in requirements for bound in r.specifier if bound.operator == ">="}
    return {name: Version(bounds[name]) for name in MODULES}


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    os.chdir(Path(__file__).resolve().parents[1])
    versions = oldest_versions()
    pins = [f"{name}=={version}" for name, version in versions.items()]
    options = ["-q", "--no-compile", "--no-warn-conflicts", "--only-binary=:all:", "--target", folder]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, *pins, ARROW], check=True)

    sys.path.insert(0, str(folder))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    for name, version in versions.items():
        module = importlib.import_module(MODULES[name])
        if Version(module.__version__) != version:
            sys.exit(f"Expected {name} {version}, but imported {module.__version__} from {module.__file__}.")
    print("Testing with", *pins, flush=True)
    # In this process, so that the tests use the very modules that were checked.
    sys.exit(importlib.import_module("pytest").main(["-q", *(sys.argv[2:] or QUICK_TESTS)]))
