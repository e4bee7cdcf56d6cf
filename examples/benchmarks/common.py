"""What the benchmarks share: the data folder, tables, and fresh processes."""

import argparse
import importlib
import json
import subprocess
import sys
import threading
import time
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
    for rows_so_far in ([header, ["---"] * len(header)], rows):
        for row in rows_so_far:
            print(
                "|", " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in row), "|", flush=True
            )


def timed(call, *arguments):
    """Return a call's result and its wall-clock seconds."""
    start = time.perf_counter()
    return call(*arguments), time.perf_counter() - start


def in_fresh_process(job, data, *arguments, timeout=None):
    """Return the dict that `job(corpora, *arguments)` gives in a new interpreter.

    It gains that process's `peak_gb`, and `private_gb`, which leaves out the pages of mapped files.
    """
    module = Path(job.__code__.co_filename).stem
    command = [sys.executable, __file__, module, job.__name__, str(data), json.dumps(arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=timeout).stdout
    return json.loads(output)


def memory_gb(field):
    """Read this process's memory. Linux only: `getrusage` counts the parent's too."""
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields[field].split()[0]) * 1024 / 1e9


def watch_private_memory(readings):
    while True:
        readings.append(memory_gb("RssAnon"))
        time.sleep(0.02)


if __name__ == "__main__":
    module, name, data, arguments = sys.argv[1:]
    threading.Thread(target=watch_private_memory, args=(readings := [],), daemon=True).start()
    result = getattr(importlib.import_module(module), name)(load_corpora(data), *json.loads(arguments))
    print(json.dumps(result | {"peak_gb": memory_gb("VmHWM"), "private_gb": max(readings)}))
