"""From a path, or a table in memory, to a Sheet. A file's format is told from its contents."""

import gzip
import io
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias

import numpy as np

from pacregistry.boundary.labels import axes_of
from pacregistry.errors import PacRegistryError
from pacregistry.io import arrays
from pacregistry.io.delimited import read_delimited
from pacregistry.io.grid import SAMPLED_CELLS
from pacregistry.io.options import FileOptions
from pacregistry.io.records import from_nested, from_records, read_json
from pacregistry.io.sheet import MAX_BYTES, Sheet, too_large
from pacregistry.io.workbook import read_workbook

if TYPE_CHECKING:
    import pandas

Data: TypeAlias = (
    "str | os.PathLike[str] | pandas.DataFrame | Mapping[str, object] | Sequence[Mapping[str, object]]"
)

# Left to choose among all encodings, a detector garbles short files.
_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "cp1252",
    *(f"utf-{b}{end}" for b in (16, 32) for end in ("", "-le", "-be")),
)
_FORMATS = "CSV, TSV, JSON, xlsx, npy or Parquet"
_COMMENT = re.compile(r"^(?://|#).*", re.MULTILINE)
_JSON_START = re.compile(r'\s*(\{|\[\s*[\[{"\]]|\[[^\]]*(\]\s*)?\Z|\[[-+.,\deE\s]*,[-+.,\deE\s]*\]\s*\[)')


def _bounded(stream: IO[bytes] | gzip.GzipFile, source: str) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(2**24):
        chunks.append(chunk)
        if (size := size + len(chunk)) > MAX_BYTES:
            raise too_large(source)
    return b"".join(chunks)


def _read_file(path: Path, options: FileOptions) -> Sheet:
    source = "standard input" if str(path) == "-" else str(path)
    try:
        if str(path) != "-":
            with path.open("rb") as stream:
                if os.fstat(stream.fileno()).st_size > MAX_BYTES:
                    raise too_large(source)
                content = _bounded(stream, source)
        elif sys.stdin is None or sys.stdin.closed:
            raise PacRegistryError("Cannot read standard input: it is closed.")
        else:
            content = _bounded(sys.stdin.buffer, source)
    except OSError as error:
        raise PacRegistryError(f"Cannot read {source}: {error.strerror}.") from None
    sheet = parse_sheet(source, content, options)
    if options.transpose and not sheet.transposed:
        raise PacRegistryError(f"{source} names its columns itself, so --transpose does not apply to it.")
    return sheet


def _holds_records(value: object) -> bool:
    return isinstance(value[0] if isinstance(value, list | tuple) and value else value, Mapping)


def read_sheet(data: Data, options: FileOptions) -> Sheet:
    """Read a file, standard input for "-", a DataFrame, a mapping of columns or a list of records."""
    if isinstance(data, str | os.PathLike):
        return _read_file(Path(data), options)
    if options.transpose:
        raise PacRegistryError("transpose is for files. Transpose the table before you pass it.")
    if isinstance(data, Mapping):
        if any(map(_holds_records, data.values())) and not any(map(axes_of, data.values())):
            return from_nested("the table", data, options)
        return arrays.from_mapping("the table", data)
    if isinstance(data, np.ndarray):
        return arrays.from_array("the array", data, options)
    if isinstance(data, Sequence):
        records = [{str(k): v for k, v in row.items()} for row in data if isinstance(row, Mapping)]
        if len(records) == len(data):
            return from_records("the table", records, options)
    if (module := sys.modules.get("pandas")) and isinstance(data, module.DataFrame):
        return arrays.from_frame("the DataFrame", data)
    if module and isinstance(data, module.Series):
        if options.known(data.index[:SAMPLED_CELLS].tolist()) > 1:  # A row of a DataFrame.
            return arrays.from_frame("the Series", data.to_frame().T)
        return arrays.from_frame("the Series", data.to_frame(data.name or "risk"))
    raise PacRegistryError(f"data = {data!r:.60} must be a DataFrame, a mapping of columns or a path.")


def parse_sheet(source: str, content: bytes, options: FileOptions) -> Sheet:
    if content.startswith(b"\x1f\x8b"):
        try:
            content = _bounded(gzip.GzipFile(fileobj=io.BytesIO(content)), source)
        except (OSError, EOFError, zlib.error):
            raise PacRegistryError(f"{source} is a damaged gzip file.") from None
    if content.startswith(b"PK\x03\x04"):
        return _read_archive(source, content, options)
    if content.startswith(b"\x93NUMPY"):
        return arrays.read_numpy(source, content, options)
    if content.startswith(b"PAR1"):
        return arrays.read_parquet(source, content)
    text = _decoded(source, content, options.encoding)
    if text.startswith("```"):
        text = re.sub(r"(?m)^```.*", "", text)
    if not _JSON_START.match(_COMMENT.sub("", text[:10_000])):
        return read_delimited(source, text, options)
    try:
        return read_json(source, _COMMENT.sub("", text), options)
    except RecursionError:
        raise PacRegistryError(f"{source} is nested too deeply.") from None


def _read_archive(source: str, content: bytes, options: FileOptions) -> Sheet:
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise PacRegistryError(f"{source} is a damaged xlsx, npz or zip file.") from None
    if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
        raise too_large(source)
    if "xl/workbook.xml" in archive.namelist():
        return read_workbook(source, content, archive, options)
    if archive.namelist() and all(name.endswith(".npy") for name in archive.namelist()):
        return arrays.read_numpy(source, content, options)
    raise PacRegistryError(f"{source} is a zip archive of other files. Unpack it, or save it as {_FORMATS}.")


def _decoded(source: str, content: bytes, encoding: str | None) -> str:
    import chardet

    content = content.removesuffix(b"\x1a")  # `copy a+b` on Windows ends a file with it.
    encoding = (
        encoding or chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=MAX_BYTES)["encoding"]
    )
    if encoding is None:
        raise PacRegistryError(
            f"{source} does not seem to be text. Save it as {_FORMATS}, or pass --encoding."
        )
    try:
        return content.decode(encoding).lstrip("\ufeff")
    except UnicodeError as error:
        raise PacRegistryError(
            f"{source} cannot be read: {error}. Name its encoding with --encoding."
        ) from None
