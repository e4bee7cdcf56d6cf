"""Tiny files with planted themes, in each format that the benchmarks take."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

BENCHMARKS = Path(__file__).parents[2] / "examples" / "benchmarks"


@pytest.fixture(autouse=True)
def scripts(monkeypatch):
    """The benchmarks are scripts that import their neighbours."""
    monkeypatch.syspath_prepend(BENCHMARKS)
    return BENCHMARKS


@pytest.fixture
def records():
    """Four themes under two branches. Ann writes most of the first branch, and March is the busiest month."""
    random, result = np.random.default_rng(0), []
    for row in range(160):
        branch, theme = "ab"[row % 4 // 2], "cdef"[row % 4]
        stems = [f"branch{branch}"] * 3 + [f"theme{theme}"] * 9
        result.append(
            {
                "text": " ".join(stem + random.choice(list("ghijklmn")) for stem in stems),
                "label": f"{branch}/{theme}",
                "author": "Ann" if (branch == "a") == (row % 20 < 16) else "Bo",
                "date": "2020-03-15" if row % 20 < 16 else "2020-04-15",
            }
        )
    return result


@pytest.fixture
def folder(records, tmp_path, monkeypatch):
    """The working folder, with texts.jsonl.gz and vectors.npy."""
    monkeypatch.chdir(tmp_path)
    with gzip.open("texts.jsonl.gz", "wt", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    themes = np.arange(len(records)) % 4
    centres = np.hstack([np.eye(4), np.repeat(np.eye(2), 2, axis=0)])
    np.save("vectors.npy", centres[themes] + np.random.default_rng(0).normal(0, 0.05, (len(records), 6)))
    return tmp_path
