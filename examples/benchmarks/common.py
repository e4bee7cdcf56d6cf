"""What the benchmarks share: arguments, tables, clocks and fresh processes."""

import argparse
import importlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path


def parser(description):
    """Return a command-line parser whose help keeps the lines of the description."""
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)


def sizes(text):
    """Turn an argument such as 8,32,128 into a tuple of numbers."""
    return tuple(map(int, text.split(",")))


def with_embeddings(arguments):
    """Pair each of `arguments.files` with its file in `arguments.embeddings`, or with None."""
    files, embeddings = arguments.files, arguments.embeddings or [None] * len(arguments.files)
    if len(embeddings) != len(files):
        raise SystemExit(f"--embeddings needs one file for each of the {len(files)} files of texts.")
    return list(zip(files, embeddings, strict=True))


def print_table(title, header, rows):
    """Print a Markdown table, with floats to three decimals."""
    print(f"\n{title}\n")
    for rows_so_far in ([header, ["---"] * len(header)], rows):
        for row in rows_so_far:
            print(
                "|", " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in row), "|", flush=True
            )


def timed(call, *arguments, clock=time.perf_counter):
    """Return a call's result and its seconds, which are wall-clock seconds by default."""
    start = clock()
    return call(*arguments), clock() - start


def in_fresh_process(job, *arguments, timeout=None):
    """Return the dict that `job(*arguments)` gives in a new interpreter.

    It gains that process's `peak_gb`, and `private_gb`, which leaves out the pages of mapped files.
    """
    command = [sys.executable, __file__, Path(job.__code__.co_filename).stem, job.__name__]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, process_group=0, **pipes) as child:
        try:
            output = child.communicate(pickle.dumps(arguments), timeout)[0]
        except BaseException:
            # The job's own workers must stop too, or they would slow the next measurement.
            os.killpg(child.pid, signal.SIGKILL)
            raise
    if child.returncode:
        raise SystemExit(f"The process that ran {job.__name__} ended with the status {child.returncode}.")
    return pickle.loads(output)


def memory_gb(field):
    """Read this process's memory. This needs Linux, since `getrusage` also counts the parent's memory."""
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields[field].split()[0]) * 1024 / 1e9


def watch_private_memory(readings):
    while True:
        readings.append(memory_gb("RssAnon"))
        time.sleep(0.02)


if __name__ == "__main__":
    module, name = sys.argv[1:]
    # Standard output carries the result, so anything that the job prints goes to standard error.
    output, sys.stdout = sys.stdout.buffer, sys.stderr
    threading.Thread(target=watch_private_memory, args=(readings := [],), daemon=True).start()
    result = getattr(importlib.import_module(module), name)(*pickle.load(sys.stdin.buffer))
    pickle.dump(result | {"peak_gb": memory_gb("VmHWM"), "private_gb": max(readings)}, output)
    output.flush()
