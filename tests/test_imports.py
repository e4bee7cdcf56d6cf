"""`import hitopic` is quick, and every name still works when it is the first to be used."""

import pickle
import subprocess
import sys
from pathlib import Path

import hitopic


def run(code):
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_package_alone_imports_nothing_heavy():
    run("import sys, hitopic; assert not {'torch', 'sklearn', 'numpy'} & set(sys.modules)")


def test_an_old_pickle_opens_before_anything_is_imported():
    path = Path(__file__).parent / "saved/v2/tree-aphtm.pkl"
    run(f"import pickle; assert pickle.load(open({str(path)!r}, 'rb')).levels")


def test_every_public_class_is_pickled_by_its_public_name():
    assert set(hitopic.__all__) <= set(dir(hitopic))
    for name in hitopic.__all__:
        if isinstance(thing := getattr(hitopic, name), type):
            assert pickle.dumps(thing, 0).startswith(f"chitopic\n{name}\n".encode())
    assert not hasattr(hitopic, "missing")
