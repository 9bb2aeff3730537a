"""From a path to a Sheet. The format is told from the contents."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from pathlib import Path

from pacregistry.errors import PacRegistryError
from pacregistry.reports.files.binary import read_array, read_workbook
from pacregistry.reports.files.delimited import read_delimited
from pacregistry.reports.files.records import read_json
from pacregistry.reports.files.sheet import Layout, Sheet

MAX_BYTES = 2**30
_COMMENT = re.compile(r"^(?://|#).*", re.MULTILINE)
_JSON_START = re.compile(r'\s*(\{|\[\s*[\[{"\]]|\[[^\]]*(\]\s*)?\Z)')
_MARKS = (
    *((codecs.BOM_UTF32_LE, "utf-32"), (codecs.BOM_UTF32_BE, "utf-32")),
    *((codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16")),
)
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel file",
    b"PAR1": "Parquet",
    b"%PDF": "a PDF",
    b"\x89HDF": "HDF5",
}


def _too_large(source: str) -> PacRegistryError:
    return PacRegistryError(f"{source} is over the limit of {MAX_BYTES // 2**20} MiB.")


def _bounded(stream: io.BufferedIOBase, source: str) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(2**24):
        chunks.append(chunk)
        if (size := size + len(chunk)) > MAX_BYTES:
            raise _too_large(source)
    return b"".join(chunks)


def read_sheet(path: Path, layout: Layout) -> Sheet:
    """Read a file, or standard input for "-"."""
    source = "standard input" if str(path) == "-" else str(path)
    try:
        if str(path) == "-":
            content = _bounded(sys.stdin.buffer, source)  # type: ignore[arg-type]
        else:
            with path.open("rb") as stream:
                if os.fstat(stream.fileno()).st_size > MAX_BYTES:
                    raise _too_large(source)
                content = _bounded(stream, source)
    except OSError as error:
        raise PacRegistryError(f"Cannot read {source}: {error.strerror}.") from None
    return parse_sheet(source, content, layout)


def parse_sheet(source: str, content: bytes, layout: Layout) -> Sheet:
    if content.startswith(b"\x1f\x8b"):
        try:
            content = _bounded(gzip.GzipFile(fileobj=io.BytesIO(content)), source)
        except (OSError, EOFError, zlib.error):
            raise PacRegistryError(f"{source} is a damaged gzip file.") from None
    if content.startswith(b"PK\x03\x04"):
        return read_workbook(source, content, layout, MAX_BYTES)
    if content.startswith(b"\x93NUMPY"):
        return read_array(source, content)
    text, notes = _decoded(source, content)
    try:
        if _JSON_START.match(_COMMENT.sub("", text[:10_000])):
            sheet = read_json(source, _COMMENT.sub("", text), layout)
        else:
            sheet = read_delimited(source, text, layout)
    except RecursionError:
        raise PacRegistryError(f"{source} is nested too deeply.") from None
    sheet.notes += notes
    return sheet


def _decoded(source: str, content: bytes) -> tuple[str, list[str]]:
    for start, name in _OTHER_FORMATS.items():
        if content.startswith(start):
            raise PacRegistryError(f"{source} is {name}. Save it as CSV, TSV, JSON, xlsx or npy.")
    encoding = next((name for mark, name in _MARKS if content.startswith(mark)), "utf-8")
    if encoding == "utf-8" and content[:200].count(0) > 0.3 * len(content[:200]):
        encoding = "utf-16-be" if content[0] == 0 else "utf-16-le"
    try:
        text, notes = content.decode(encoding), []
    except UnicodeDecodeError:
        text, notes = (
            content.decode("cp1252", "replace"),
            ["The file is not UTF-8, and was read as Windows-1252."],
        )
    text = text.lstrip("\ufeff").rstrip("\x1a\0")
    if text.startswith("```"):
        text = re.sub(r"(?m)^```.*", "", text)
    if "\0" in text:
        raise PacRegistryError(
            f"{source} holds NUL bytes, so it is not text. Save it as CSV, TSV, JSON, xlsx or npy."
        )
    return text, notes
