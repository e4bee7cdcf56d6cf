"""Opening a file, a folder or an archive, and choosing its reader by what it holds."""

import gzip
import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

import pandas as pd
from python_calamine import CalamineError

from hitopic._command.delimited import read_delimited
from hitopic._command.folder import MODEL, SETTINGS
from hitopic._command.records import from_records, read_json
from hitopic._command.tables import Wanted, columns_named, from_rows, matching
from hitopic._command.workbooks import read_workbook
from hitopic._inputs.texts import encodable
from hitopic._validation import warn

# Each table with the name of its file, and of its sheet if several are read.
Tables = list[tuple[str, pd.DataFrame]]

_GZIP, _ZIP, _OLD_OFFICE = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DOCUMENTS, _JSON = (".txt", ".md", ".docx"), (".json", ".jsonl", ".ndjson")
_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".feather", ".dta", *_JSON)
_FOLDER_COLUMNS = ["file", "folder", "text"]
_AS_TABLE, _AS_TEXT = "Export it as CSV or Excel", "Save it as .txt or .docx"
# What is not read, by its suffixes or its first bytes, and what to do with it.
_REFUSED = {
    ("a PDF file", _AS_TEXT): (".pdf", b"%PDF-"),
    ("a document in an older or other format", _AS_TEXT): (".doc", ".odt", ".rtf", ".pptx", b"{\\rtf"),
    ("an SPSS file", _AS_TABLE): (".sav", ".zsav", b"$FL2@", b"$FL3@"),
    ("a SAS file", _AS_TABLE): (".sas7bdat", ".xpt"),
    ("a file of R", _AS_TABLE): (".rds", ".rda", ".rdata"),
    ("a pickle", _AS_TABLE): (".pkl", ".pickle"),
    ("a database", _AS_TABLE): (".mdb", ".accdb", b"SQLite format 3\0"),
    ("a file of Numbers", _AS_TABLE): (".numbers",),
    ("a web page or XML", "Open it in Excel, and save it as .xlsx"): (".html", ".htm", ".xml", b"<?xml"),
    ("an archive", "Unpack it first"): (".7z", ".rar", ".tar", ".tgz", ".bz2", ".xz", ".zst"),
}
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_GAPS = {f"{_WORD}p": "\n\n", f"{_WORD}br": "\n", f"{_WORD}tab": " ", f"{_WORD}noBreakHyphen": "-"}
_UNREADABLE = (
    ValueError, LookupError, EOFError, zlib.error, gzip.BadGzipFile, BadZipFile, CalamineError,
    ElementTree.ParseError,
)  # fmt: skip


def read_tables(path: Path, wanted: Wanted) -> Tables:
    """Return the tables of a file, a folder or an archive, without their empty rows."""
    name = encodable(path.resolve().name)
    try:
        if not path.is_dir():
            return _read_file(name, path.read_bytes(), wanted)
        files = {
            each.relative_to(path).as_posix(): each.read_bytes for each in path.rglob("*") if each.is_file()
        }
        return _read_folder(name, files, wanted)
    except _UNREADABLE as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


def _suffix(name: str) -> str:
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


def _unzipped(data: bytes) -> bytes:
    return gzip.decompress(data) if data.startswith(_GZIP) else data


def _read_file(name: str, data: bytes, wanted: Wanted) -> Tables:
    data, suffix = _unzipped(data), _suffix(name)
    for (kind, remedy), signs in _REFUSED.items():
        if any(sign == suffix if isinstance(sign, str) else data.startswith(sign) for sign in signs):
            raise ValueError(f"it is {kind}, which hitopic does not read. {remedy}.")
    if data.startswith(_OLD_OFFICE):
        return read_workbook(name, data, wanted)
    if data.startswith(_ZIP) and suffix != ".docx":
        archive = ZipFile(io.BytesIO(data))
        if {"xl/workbook.xml", "xl/workbook.bin", "content.xml", "[Content_Types].xml"} & {
            *archive.namelist()
        }:
            return read_workbook(name, data, wanted)
        members = [each for each in archive.infolist() if not each.is_dir()]
        if any(each.flag_bits & 1 for each in members):
            raise ValueError("it needs a password. Unpack it first.")
        return _read_folder(name, {each.filename: partial(archive.read, each) for each in members}, wanted)
    if (frame := _read_frame(data, suffix)) is not None:
        frame = frame.reset_index() if any(frame.index.names) else frame
        return [(name, from_records(name, frame.to_dict("records"), wanted))]
    content = _read_text(data, suffix, wanted.encoding)
    if suffix == ".docx" or (suffix in _DOCUMENTS and not wanted.has_header and not _is_json(content)):
        return [(name, from_rows(name, [["text"]], ([line] for line in content.split("\n")), wanted))]
    if re.match(r"\s*<(?:!doctype html|html|table)\b", content, re.IGNORECASE):
        raise ValueError("it is a web page, whatever its name. Open it in Excel, and save it as .xlsx.")
    # A table that was copied from a chat may still have its code fence.
    if fenced := re.fullmatch(r"\s*```\w*(\n.*\n)```\s*", content, re.DOTALL):
        content = fenced[1]
    return [
        (name, (read_json if suffix in _JSON or _is_json(content) else read_delimited)(name, content, wanted))
    ]


def _is_json(content: str) -> bool:
    return bool(re.match(r'\s*(?:\[\s*)?\{\s*"', content))


def _read_frame(data: bytes, suffix: str) -> pd.DataFrame | None:
    if data.startswith(b"PAR1"):
        return pd.read_parquet(io.BytesIO(data), dtype_backend="numpy_nullable")
    if data.startswith(b"ARROW1"):
        return pd.read_feather(io.BytesIO(data), dtype_backend="numpy_nullable")
    return pd.read_stata(io.BytesIO(data)) if suffix == ".dta" else None


def _read_text(data: bytes, suffix: str, encoding: str | None) -> str:
    if suffix == ".docx":
        body = ElementTree.fromstring(ZipFile(io.BytesIO(data)).read("word/document.xml"))
        # These repeat a text box for older programs, and a text that was moved.
        for copy in [*body.findall(".//{*}Fallback"), *body.findall(".//{*}moveFrom")]:
            copy.clear()
        return "".join(
            (e.text or "") if e.tag == f"{_WORD}t" else _WORD_GAPS.get(e.tag, "") for e in body.iter()
        )
    try:
        # `json` knows each kind of Unicode by its first bytes, and otherwise says UTF-8.
        content = data.decode(encoding or json.detect_encoding(data))
    except UnicodeDecodeError as error:
        if b"\0\0" in data:
            raise ValueError(f"it is not text, nor a format that hitopic reads. {_AS_TABLE}.") from error
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"line {line} is not in the encoding {error.encoding}. Pass the file's own, such as --encoding "
            "cp1252 (Windows, Western languages), gb18030 (Chinese) or cp932 (Japanese)."
        ) from error
    # Old programs end a file with Ctrl+Z.
    return content.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def _read_folder(name: str, files: Mapping[str, Callable[[], bytes]], wanted: Wanted) -> Tables:
    """Read either the documents, each as a row, or else the tables. Name what is not read."""
    reports = {
        path.parent
        for path in map(PurePosixPath, files)
        if path.name == MODEL and str(path.with_name(SETTINGS)) in files
    }
    paths = [
        path
        for path in sorted(files, key=PurePosixPath)
        if not re.search(r"(?:^|/)(?:\.|~\$|__MACOSX/|Thumbs\.db$|desktop\.ini$)", path)
        and PurePosixPath(path).parent not in reports - {PurePosixPath()}
    ]
    documents = [path for path in paths if _suffix(path) in _DOCUMENTS]
    sheets = [path for path in paths if _suffix(path) in _TABLES]
    wants_table = len(sheets) >= len(documents) or not matching(wanted.text or "text", _FOLDER_COLUMNS)
    read: dict[str, Tables] = {}
    rows = []
    for path in sheets if sheets and wants_table else documents:
        try:
            if _suffix(path) in _TABLES:
                read[path] = _read_file(encodable(path), files[path](), wanted)
            else:
                text = _read_text(_unzipped(files[path]()), _suffix(path), wanted.encoding)
                rows.append([encodable(path), encodable(PurePosixPath(path).parent.as_posix()), text])
        except _UNREADABLE as error:
            raise ValueError(f"in {path}, {error}") from error
    # If no table has the texts, all are returned, so that the error lists their columns.
    read = {path: own for path, own in read.items() if columns_named(wanted.text or "", own[0][1])} or read
    used = set(read or documents)
    skipped = [path for path in paths if path not in used]
    kinds = ", ".join(
        f"{n:,} {suffix or 'other'}" for suffix, n in Counter(map(_suffix, skipped)).most_common()
    )
    remedy = "Save documents as .txt or .docx, and tables as CSV or Excel with the same column of texts."
    if not used:
        raise ValueError(f"it holds no file that hitopic reads{f', only {kinds}' * bool(kinds)}. {remedy}")
    if skipped:
        warn(f"In {name}, these files are not read: {kinds}, such as {skipped[0]!r}. {remedy}")
    if read:
        return [table for own in read.values() for table in own]
    table = from_rows(name, [_FOLDER_COLUMNS], rows, Wanted(None))
    table.attrs["text"] = "text"
    return [(name, table)]
