"""Decodes a file's bytes into cells. The format is detected from the contents, never from column names."""

import gzip
import io
import os
import re
import sys
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any, TypeAlias

from pacregistry.errors import PacRegistryError, option
from pacregistry.io.formats.arrays import read_numpy, read_parquet
from pacregistry.io.formats.delimited import read_delimited
from pacregistry.io.formats.json_text import JsonRows, read_json
from pacregistry.io.formats.workbook import Workbook, read_workbook
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import MAX_BYTES, CellGrid, Sheet, require_size

Document: TypeAlias = CellGrid | Workbook | Sheet | JsonRows | dict[str, Any]
"""What a file holds. A dict is a JSON object, or the arrays of an npz."""

# If it may choose among all encodings, the detector misreads short files.
_ENCODINGS = ("utf-8", "utf-8-sig", "cp1252", *(f"utf-{b}{e}" for b in (16, 32) for e in ("", "-le", "-be")))
_FORMATS = "CSV, TSV, JSON, xlsx, npy or Parquet"
_COLOUR_CODE = re.compile(rb"\x1b\[[\d;]*m")
_COMMENT = re.compile(r"^(?://|#).*", re.MULTILINE)
# A CSV may start with a cell such as [0.031], which is not a JSON list.
_JSON_START = re.compile(r'\s*(\{|\[\s*[\[{"\]]|\[[^\]]*(\]\s*)?\Z|\[[-+.,\deE\s]*,[-+.,\deE\s]*\]\s*\[)')


def read_document(path: Path, options: FileOptions) -> tuple[str, Document]:
    """The file's name for messages, and its contents. The path "-" is standard input."""
    source = "standard input" if str(path) == "-" else str(path)
    try:
        if str(path) != "-":
            with path.open("rb") as stream:
                require_size(source, size=os.fstat(stream.fileno()).st_size)
                content = _read_within_limit(stream, source)
        elif sys.stdin is None or sys.stdin.closed:
            raise PacRegistryError("Cannot read standard input: it is closed.")
        else:
            content = _read_within_limit(sys.stdin.buffer, source)
    except OSError as error:
        raise PacRegistryError(f"Cannot read {source}: {error.strerror}.") from None
    return source, decode(source, content, options)


def _read_within_limit(stream: IO[bytes] | gzip.GzipFile, source: str) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(2**24):
        chunks.append(chunk)
        require_size(source, size=(size := size + len(chunk)))
    return b"".join(chunks)


def decode(source: str, content: bytes, options: FileOptions) -> Document:
    if content.startswith(b"\x1f\x8b"):
        try:
            content = _read_within_limit(gzip.GzipFile(fileobj=io.BytesIO(content)), source)
        except (OSError, EOFError, zlib.error):
            raise PacRegistryError(f"{source} is a damaged gzip file.") from None
    if content.startswith(b"PK\x03\x04"):
        return _read_archive(source, content)
    if content.startswith(b"\x93NUMPY"):
        return read_numpy(source, content)
    if content.startswith(b"PAR1"):
        return read_parquet(source, content)
    text = _decode_text(source, content, options.encoding)
    if text.startswith("```"):
        text = re.sub(r"(?m)^```.*", "", text)
    if _JSON_START.match(_COMMENT.sub("", text[:10_000])):
        return read_json(source, _COMMENT.sub("", text))
    return read_delimited(source, text, options)


def _read_archive(source: str, content: bytes) -> Document:
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise PacRegistryError(f"{source} is a damaged xlsx, npz or zip file.") from None
    require_size(source, size=sum(entry.file_size for entry in archive.infolist()))
    if "xl/workbook.xml" in archive.namelist():
        return read_workbook(source, content, archive)
    if archive.namelist() and all(name.endswith(".npy") for name in archive.namelist()):
        return read_numpy(source, content)
    raise PacRegistryError(f"{source} is a zip archive of other files. Unpack it, or save it as {_FORMATS}.")


def _decode_text(source: str, content: bytes, encoding: str | None) -> str:
    import chardet

    content = _COLOUR_CODE.sub(b"", content.removesuffix(b"\x1a"))  # Windows's `copy a+b` appends Ctrl-Z.
    encoding = (
        encoding or chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=MAX_BYTES)["encoding"]
    )
    if encoding is None:
        raise PacRegistryError(
            f"{source} does not seem to be text. Save it as {_FORMATS}, or pass {option('encoding')}."
        )
    try:
        return content.decode(encoding).lstrip("\ufeff")
    except UnicodeError as error:
        raise PacRegistryError(
            f"{source} cannot be read: {error}. Name its encoding with {option('encoding')}."
        ) from None
