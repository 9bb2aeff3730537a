"""Loading plugins one at a time, so that a broken one costs only itself."""

import contextlib
import importlib.metadata
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from pacregistry.bounds.registry import hooks
from pacregistry.errors import PacRegistryError, warn

DISABLE = "PACREGISTRY_DISABLE"
FILE = "file:"
"""The start of the name of a plugin that was loaded from a file."""


@dataclass
class Plugin:
    """One provider. Each has a manager of its own, because pluggy drops every result when one hook raises."""

    name: str
    version: str = ""
    folder: Path | None = None
    """Where a plugin file lies, so that it can import the modules beside it."""
    error: str = ""
    manager: pluggy.PluginManager = field(default_factory=lambda: pluggy.PluginManager(hooks.GROUP))

    @contextlib.contextmanager
    def _running(self) -> Iterator[None]:
        """Around the plugin's own code. A failure is recorded in `error`."""
        try:
            with _importing_from(self.folder) if self.folder else contextlib.nullcontext():
                yield
        except (Exception, SystemExit) as error:
            self.error = " ".join(f"{type(error).__name__}: {error}".split())

    def load(self, importer: Callable[[], object]) -> "Plugin":
        self.manager.add_hookspecs(hooks)
        with self._running():
            module = importer()
            self.manager.register(module, self.name)
            self.manager.check_pending()
            if not self.manager.get_hookcallers(module):
                raise LookupError("it has no function pacregistry_bounds marked with @hookimpl")
        return self

    def call(self, hook: str, accepts: Callable[[object], bool], expected: str) -> list[Any]:
        """What the hook returns, all of which `accepts`; or nothing if the plugin has failed."""
        items = []
        with self._running():
            for result in [] if self.error else getattr(self.manager.hook, hook)():
                items += [result] if accepts(result) else list(result)
            for item in items:
                if not accepts(item):
                    raise TypeError(f"{hook} returned {item!r}, which is not {expected}")
        return [] if self.error else items


@cache
def _installed(name: str, version: str, entry: importlib.metadata.EntryPoint) -> Plugin:
    return Plugin(name, version).load(entry.load)


def _entry_points(distribution: importlib.metadata.Distribution) -> list[importlib.metadata.EntryPoint]:
    """The stock search stops at the first package whose metadata is malformed, even one that is no plugin."""
    text = ""
    try:
        text = distribution.read_text("entry_points.txt") or ""
        return list(distribution.entry_points.select(group=hooks.GROUP)) if hooks.GROUP in text else []
    except (OSError, TypeError, ValueError):
        if hooks.GROUP in text:
            warn(f"The plugin {distribution.name} did not load: its entry_points.txt is malformed.")
        return []


def normalised(name: str) -> str:
    """A distribution's name as Python's packaging standards compare it, so that My_Plug is my-plug."""
    return re.sub(r"[-_.]+", "-", name).lower()


def installed() -> list[Plugin]:
    """The plugins in the entry-point group, ours first, except those that PACREGISTRY_DISABLE lists."""
    disabled = {normalised(name.strip()) for name in os.environ.get(DISABLE, "").split(",")}
    found: dict[tuple[bool, str], tuple[str, str, importlib.metadata.EntryPoint]] = {}
    for distribution in importlib.metadata.distributions():
        for entry in _entry_points(distribution):
            name = f"{distribution.name}:{entry.name}"
            if not disabled & {normalised(name), normalised(distribution.name)}:
                # A package that is on the path twice is imported from the first place.
                found.setdefault(
                    (distribution.name != hooks.GROUP, name), (name, distribution.version, entry)
                )
    return [_installed(*found[key]) for key in sorted(found)]


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """The modules in `folder` can be imported, as beside a script, and are forgotten afterwards.

    So a later load sees their changes, and another plugin may have modules of the same names. No bytecode is
    written, since Python would reuse it for a file that is rewritten within a second.
    """
    before, no_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.append(str(folder))
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = no_bytecode
        sys.path.remove(str(folder))
        for name in set(sys.modules) - before:
            home = folder / name.partition(".")[0]
            file = Path(getattr(sys.modules[name], "__file__", None) or "")
            if file == home.with_suffix(".py") or home in file.parents:
                del sys.modules[name]


def from_file(path: Path) -> Plugin:
    """The plugin in a Python file, which is run."""
    import cloudpickle

    if not path.is_file() or path.suffix != ".py":
        raise PacRegistryError(f"The plugin {path} is not a Python file that exists.")

    def importer() -> ModuleType:
        # Pickles from 0.1.0 name this module.
        module = ModuleType(f"pacregistry_file_{zlib.crc32(os.fsencode(path.resolve())):08x}")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        # Another process could not import it, so its functions travel whole.
        cloudpickle.register_pickle_by_value(module)
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        return module

    return Plugin(f"{FILE}{path}", folder=path.parent).load(importer)
