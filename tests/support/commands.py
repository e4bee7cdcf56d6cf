"""Running the command in a test, and reading what it wrote."""

from pathlib import Path

import pandas as pd

from hitopic._command import main


def run(line, status=0):
    assert main(line.split()) == status


def sheet(name, folder="out"):
    ids = dict.fromkeys(["id", "parent", "topic", "topic_0", "topic_1", "topic_2"], str)
    return pd.read_excel(Path(folder, "report.xlsx"), name, dtype=ids, engine="openpyxl")
