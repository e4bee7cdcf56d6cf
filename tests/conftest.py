import os
import tomllib
from pathlib import Path

import pytest
import torch
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

SLOW = tomllib.loads(Path(__file__).with_name("slow.toml").read_text(encoding="utf-8"))


def pytest_configure(config):
    # Many tests compare fits bit for bit, which only the CPU allows. Their subprocesses inherit this.
    if config.option.markexpr != "cuda":
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"


@pytest.hookimpl(tryfirst=True)  # The marks must be there before `-m` selects by them.
def pytest_collection_modifyitems(items):
    whole, seen = tuple(SLOW["whole"]), set()
    for item in items:
        name = item.nodeid.removeprefix("tests/")
        test = name.partition("[")[0]
        if name.startswith(whole) or (test in seen and test in SLOW["after_the_first_case"]):
            item.add_marker(pytest.mark.slow)
        seen.add(test)


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device, and `pytest -m cuda`")
