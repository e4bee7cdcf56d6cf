"""The command `hitopic`. This module imports nothing heavy, so that `--help` is immediate."""

import argparse
import atexit
import gc
import glob
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

from tqdm import tqdm

from hitopic import __version__

_EXTRAS = {
    "cli": ("filelock", "pandas", "pyarrow", "python_calamine", "xlsxwriter"),
    "embed": ("sentence_transformers",),
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status. Each error or warning is one line."""
    given = _parse(list(sys.argv[1:] if arguments is None else arguments))
    say_once = cache(say)
    if arguments is None:  # The process ends with this run, and need not search torch's objects for cycles.
        atexit.register(gc.freeze)
    try:
        with warnings.catch_warnings(), _signals_as_interrupts(), _rare_collections():
            warnings.showwarning = lambda message, *_: say_once(f"hitopic: warning: {message}")
            check_extra("embed" if getattr(given, "embed", None) else "cli")
            check_extra("cli")
            from hitopic._command import run

            getattr(run, given.command)(given)
    except KeyboardInterrupt as interrupt:
        say("hitopic: interrupted.")
        return 128 + (interrupt.args[0] if isinstance(interrupt, _Stopped) else signal.SIGINT)
    except Exception as error:
        cause = (
            f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
        )
        say(f"hitopic: error: {str(cause) or repr(error)}")
        return 1
    return 0


class _Stopped(KeyboardInterrupt):
    """The run was told to end by the signal with this number."""


@contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    """Clean up after `kill` or a closed terminal as after Ctrl+C, unless the signal is already handled."""

    def stop(number: int, _: Any) -> NoReturn:
        raise _Stopped(number)

    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in {signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}:
                if signal.getsignal(number) == signal.SIG_DFL:
                    restore.callback(signal.signal, number, signal.signal(number, stop))
        yield


@contextmanager
def _rare_collections() -> Iterator[None]:
    """A large file gives millions of lists, which Python would search for cycles again and again."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def say(message: str) -> None:
    """Write one line of progress or of an error. A file's text in it cannot drive the terminal."""
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(message.split()))
    tqdm.write(line, file=sys.stderr)  # Unlike `print`, this makes way for a progress bar.


def check_extra(extra: str) -> None:
    if missing := [module.replace("_", "-") for module in _EXTRAS[extra] if not find_spec(module)]:
        raise ImportError(f"This needs hitopic's [{extra}] extra. Run: pip install {' '.join(missing)}")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"hitopic: error: {message}. See {self.prog} --help.")
        self.exit(2)


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="hitopic", description="Find a tree of topics in a file of texts, and write a report."
    )
    parser.add_argument("--version", action="version", version=f"hitopic {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    about = "Find and name the topics of a file. Write report.html, report.xlsx and model.npz."
    fit = commands.add_parser("fit", help=about, description=about)
    add: Any = fit.add_argument
    add(
        "files",
        type=_path,
        nargs="+",
        metavar="FILE",
        help="CSV, TSV, Excel, Parquet or JSON, compressed or not; or a folder of .txt or .docx files",
    )
    add("--text", metavar="COLUMN", help="the column of texts, if there are several columns")
    add(
        "--out", type=_path, metavar="FOLDER", help="where to write (default: reviews-topics for reviews.csv)"
    )
    add("--by", action="append", default=[], metavar="COLUMN", help="groups to compare; can be repeated")
    add("--date", metavar="COLUMN", help="show the topics over time")
    add("--outcome", metavar="COLUMN", help="show a number, such as a rating, by topic")
    add(
        "--labels",
        metavar="COLUMN",
        help='your codes for some rows, which become the roots. Write several as "App;Billing", write '
        '"no code" if none applies, and leave the rows that you have not coded empty',
    )
    add(
        "--unit",
        choices=("auto", "text", "passage"),
        default="auto",
        help="give each text one topic, or count every topic that its passages mention (default: auto)",
    )
    add("--topics", type=_sizes, default="auto", metavar="auto|8,32", help="topics per level (default: auto)")
    add("--paragraphs", action="store_true", help="count each paragraph as a text of its own")
    add("--embed", metavar="MODEL", help="also use embeddings from this sentence-transformers model")
    add("--seed", type=int, default=0, help="another seed gives a somewhat different tree (default: 0)")

    about = "Apply your edits from report.html, or add new texts to the topics. Write the reports again."
    update = commands.add_parser("update", help=about, description=about)
    add = update.add_argument
    add("folder", type=_path, metavar="FOLDER", help="a folder that fit wrote")
    add(
        "files",
        type=_path,
        nargs="*",
        default=[],
        metavar="FILE",
        help="more texts; repeated rows count once",
    )
    add("--replace", action="store_true", help="show only the rows of these files, and drop the earlier ones")
    add(
        "--edits",
        type=_path,
        action="append",
        default=[],
        metavar="FILE",
        help="a file of edits that was downloaded from report.html; can be repeated",
    )
    add("--grow", action="store_true", help="add topics for the themes that the tree lacks")

    for command in (fit, update):
        add = command.add_argument
        add(
            "--show",
            action="append",
            default=[],
            metavar="COLUMN",
            help="a short column, such as a title, to show and search in report.html; can be repeated",
        )
        add(
            "--checked",
            metavar="COLUMN",
            help="your codes for a random sample of the rows without --labels; they correct the shares",
        )
        add(
            "--name-with",
            metavar="MODEL",
            help="let a language model from `llm models` name the topics; it is sent a few texts of each",
        )
        add("--encoding", metavar="NAME", help="the file's encoding, such as cp1252, if it is not Unicode")
        add("--device", choices=("cpu", "cuda"), help="where to compute (default: a GPU if one works)")
        add("--date-order", choices=("dmy", "mdy", "ymd"), help="whether the day, month or year comes first")
        add("--decimal", choices=("point", "comma"), help="the decimal mark, if 1.200 or 1,200 is unclear")
        add(
            "--missing",
            action="append",
            default=[],
            metavar="VALUE",
            help="a cell that means no answer, such as -99",
        )
    if arguments and arguments[0] in commands.choices:
        # Only this way may a file follow an option, and it does not work through the main parser.
        start = argparse.Namespace(command=arguments[0])
        given = commands.choices[arguments[0]].parse_intermixed_args(arguments[1:], start)
        given.files = [found for path in given.files for found in _matches(path)]
        if "edits" in given:
            given.edits = [found for path in given.edits for found in _matches(path)]
        return given
    return parser.parse_args(arguments or ["--help"])


def _path(text: str) -> Path:
    """Expand "~", which the shells of Windows pass on as it is."""
    return Path(text if os.path.exists(text) else os.path.expanduser(text))


def _matches(path: Path) -> list[Path]:
    """Expand "*" and "?" for the same reason. Brackets are common in names, so they stand for themselves."""
    found = [] if os.path.exists(path) else sorted(glob.glob(str(path).replace("[", "[[]")))
    # Office keeps a file "~$name" beside one that is open.
    return [Path(each) for each in found if not Path(each).name.startswith("~$")] or [path]


def _sizes(text: str) -> str | tuple[int, ...]:
    if text != "auto" and not all(size.strip().isdecimal() for size in text.split(",")):
        raise argparse.ArgumentTypeError(f"must be auto, or numbers such as 8,32; got {text!r}")
    return text if text == "auto" else tuple(map(int, text.split(",")))
