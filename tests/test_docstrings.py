"""The examples in the docstrings run, and everything public has one."""

import doctest
import inspect

import matplotlib.pyplot as plt
import pytest

import hitopic

MODULES = [hitopic, *filter(inspect.ismodule, (getattr(hitopic, name) for name in hitopic.__all__))]
# The examples of `save` and of `TopicTree` show these.
SHOWN_ELSEWHERE = {hitopic.load, hitopic.Topic}
PUBLIC = {
    f"{module.__name__}.{name}": thing
    for module in MODULES
    for name in module.__all__
    if not inspect.ismodule(thing := getattr(module, name)) and thing not in SHOWN_ELSEWHERE
}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("Agg")
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(PUBLIC[name]):
        runner.run(test)
    plt.close("all")
    assert runner.tries
    assert not runner.failures
