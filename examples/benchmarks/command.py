"""Time `hitopic fit` against the fit alone, of the same unit. Pass the command's arguments, without --out."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from common import print_table, timed
from sklearn.pipeline import make_pipeline

import hitopic


def main():
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "hitopic", "fit", *sys.argv[1:], "--out", folder]
        if status := subprocess.call(command):
            raise SystemExit(status)
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        settings = json.loads(Path(folder, "settings.json").read_text(encoding="utf-8"))
        texts = pd.read_parquet(Path(folder, "rows.parquet"))[settings["text"]].tolist()
    model = make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM("auto", random_state=0))
    model = hitopic.ByPassage(model) if settings["unit"] == "passage" else model
    whole, alone = usage.ru_utime + usage.ru_stime, timed(model.fit, texts, clock=time.process_time)[1]
    row = [f"{len(texts):,}", settings["unit"], whole, alone, whole / alone, usage.ru_maxrss * 1024 / 1e9]
    header = ["Rows", "Unit", "Command, CPU seconds", "Fit alone", "Ratio", "Peak GB"]
    print_table(Path(sys.argv[1]).name, header, [row])


if __name__ == "__main__":
    main()
