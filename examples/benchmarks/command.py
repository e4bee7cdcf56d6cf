"""Time `hitopic fit` against the fit alone. Pass the arguments of that command, without --out."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from common import print_table
from sklearn.pipeline import make_pipeline

import hitopic


def main():
    if "--text" not in sys.argv:
        raise SystemExit(f"{__doc__} They must include --text COLUMN.")
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "hitopic", "fit", *sys.argv[1:], "--out", folder]
        if status := subprocess.call(command):
            raise SystemExit(status)
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        texts = pd.read_parquet(Path(folder, "rows.parquet"))[sys.argv[sys.argv.index("--text") + 1]]
    pipe = make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM("auto", random_state=0))
    start = time.process_time()
    pipe.fit(texts)
    whole, alone = usage.ru_utime + usage.ru_stime, time.process_time() - start
    row = [len(texts), whole, alone, whole / alone, usage.ru_maxrss * 1024 / 1e9]
    print_table(sys.argv[1], ["Rows", "Command, CPU seconds", "Fit alone", "Ratio", "Peak GB"], [row])


if __name__ == "__main__":
    main()
