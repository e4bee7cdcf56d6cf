"""What the NeuralNCPD benchmarks share: the data folder, tables, and fresh processes."""

import argparse
import importlib
import json
import subprocess
import sys
from pathlib import Path


def parser(description):
    """Return a command-line parser that asks for the data folder."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--data", type=Path, required=True, help="the folder with corpora.py and data/")
    return result


def load_corpora(data):
    """Import the data folder's loader."""
    if not (Path(data) / "corpora.py").is_file():
        raise SystemExit(f"--data must be a folder that holds corpora.py and data/; got {data}.")
    sys.path.insert(0, str(data))
    return importlib.import_module("corpora")


def print_table(title, header, rows):
    """Print a Markdown table, with floats to three decimals."""
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in row), "|", flush=True)


def in_fresh_process(job, data):
    """Return the dict that `job(corpora)` gives in a new interpreter, with that one's `peak_gb`."""
    module = Path(job.__code__.co_filename).stem
    command = [sys.executable, __file__, module, job.__name__, str(data)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout)


def peak_gb():
    """Return this process's peak resident memory. Linux only: `getrusage` counts the parent's too."""
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields["VmHWM"].split()[0]) * 1024 / 1e9


if __name__ == "__main__":
    module, name, data = sys.argv[1:]
    result = getattr(importlib.import_module(module), name)(load_corpora(data))
    print(json.dumps(result | {"peak_gb": peak_gb()}))
