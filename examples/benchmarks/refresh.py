"""Run the commands in this folder's Markdown files, and put what each prints below it.

A command is the `sh` block right before a line `<!-- output -->`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from common import parser

FOLDER = Path(__file__).parent
SECTION = re.compile(
    r"```sh\n(?P<command>[^`]+)```\n\n<!-- output -->\n(?P<output>.*?)<!-- end -->", re.DOTALL
)


def tables_of(command, data):
    """Run a command in the folder of data. Return what it prints, from the title of its first table on."""
    scripts = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": scripts, "OMP_NUM_THREADS": "1", "BENCHMARKS": str(FOLDER.resolve())}
    result = subprocess.run(command, shell=True, cwd=data, env=environment, stdout=subprocess.PIPE, text=True)
    tables = re.search(r"^(?:[^|\n].*\n\n)?\|[\s\S]*", result.stdout, re.MULTILINE)
    if result.returncode or not tables:
        raise SystemExit(f"{result.stdout}\nThis command failed, or printed no table:\n{command}")
    return tables[0].strip()


def refresh(page, words, data):
    for command, _ in SECTION.findall(page.read_text(encoding="utf-8")):
        if not words or any(word in command for word in words):
            tables = tables_of(command, data)
            print(command, tables, sep="\n", end="\n\n", flush=True)
            # The page is read again, because it may have been edited while the command ran.
            text = page.read_text(encoding="utf-8")
            start, end = next(s for s in SECTION.finditer(text) if s["command"] == command).span("output")
            page.write_text(f"{text[:start]}\n{tables}\n\n{text[end:]}", encoding="utf-8")


def main():
    arguments = parser(__doc__)
    arguments.add_argument("data", help="the folder with the files that the commands name")
    arguments.add_argument("words", nargs="*", help="run only the commands that contain one of these words")
    given = arguments.parse_args()
    for page in sorted(FOLDER.glob("*.md")):
        refresh(page, given.words, given.data)


if __name__ == "__main__":
    main()
