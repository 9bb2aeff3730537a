"""Writing output files atomically, and never over an input."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from pacregistry.errors import PacRegistryError


def check_output_paths(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Raise an error if an output cannot be written, or would replace an input or another output."""
    taken = [path for path in inputs if path is not None]
    for output in filter(None, outputs):
        for path in taken:
            if str(path) == "-":
                with contextlib.suppress(OSError):
                    if os.path.samestat(os.fstat(0), output.stat()):
                        raise PacRegistryError(f"{output} is the standard input. Choose another output file.")
            elif output.resolve() == path.resolve() or (
                output.exists() and path.exists() and output.samefile(path)
            ):
                raise PacRegistryError(f"Writing {output} would replace {path}. Choose another output file.")
        if output.is_dir() or not output.parent.is_dir():
            raise PacRegistryError(f"Cannot write {output}: it must be a file in a folder that exists.")
        taken.append(output)


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """A temporary file that replaces `path` once it is complete."""
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device is written to, never replaced.
            with path.open("wb") as stream:
                yield stream
            return
        target = path.resolve()
        draft = target.with_name(f".{secrets.token_hex(6)}.part")
        try:
            with draft.open("xb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise PacRegistryError(f"Cannot write {path}: {error.strerror or error}.") from None


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text to a file, atomically: an error or an interrupt leaves any old file as it was."""
    with atomic_write(path) as stream:
        stream.write(text.encode("utf-8", "backslashreplace"))
