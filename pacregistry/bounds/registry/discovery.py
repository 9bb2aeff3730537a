"""Loading plugins from entry points and from files. A plugin that fails does not affect the others."""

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
"""The prefix of the name of a plugin that was loaded from a file."""


@dataclass
class Plugin:
    """A plugin. Each has its own pluggy manager, because pluggy drops every result when one hook raises."""

    name: str
    version: str = ""
    folder: Path | None = None
    """The folder of a plugin file, from which the plugin may import other modules."""
    error: str = ""
    manager: pluggy.PluginManager = field(default_factory=lambda: pluggy.PluginManager(hooks.GROUP))

    @contextlib.contextmanager
    def _recording_errors(self) -> Iterator[None]:
        """A context for running the plugin's code, which records any failure in `error`."""
        try:
            with _importing_from(self.folder) if self.folder else contextlib.nullcontext():
                yield
        except (Exception, SystemExit) as error:
            self.error = " ".join(f"{type(error).__name__}: {error}".split())

    def load(self, importer: Callable[[], object]) -> "Plugin":
        self.manager.add_hookspecs(hooks)
        with self._recording_errors():
            module = importer()
            self.manager.register(module, self.name)
            self.manager.check_pending()
            if not self.manager.get_hookcallers(module):
                raise LookupError("it has no function pacregistry_bounds marked with @hookimpl")
        return self

    def call(self, hook: str, accepts: Callable[[object], bool], expected: str) -> list[Any]:
        """The items that the hook returns, or none if the plugin has failed.

        An item that `accepts` rejects makes the plugin fail, with an error that says what was `expected`.
        """
        items = []
        with self._recording_errors():
            for result in [] if self.error else getattr(self.manager.hook, hook)():
                items += [result] if accepts(result) else list(result)
            for item in items:
                if not accepts(item):
                    raise TypeError(f"{hook} returned {item!r}, which is not {expected}")
        return [] if self.error else items


@cache
def _load_entry_point(name: str, version: str, entry: importlib.metadata.EntryPoint) -> Plugin:
    return Plugin(name, version).load(entry.load)


def _entry_points(distribution: importlib.metadata.Distribution) -> list[importlib.metadata.EntryPoint]:
    """Replaces `importlib.metadata.entry_points`, which raises if any package has malformed metadata."""
    text = ""
    try:
        text = distribution.read_text("entry_points.txt") or ""
        return list(distribution.entry_points.select(group=hooks.GROUP)) if hooks.GROUP in text else []
    except (OSError, TypeError, ValueError):
        if hooks.GROUP in text:
            warn(f"The plugin {distribution.name} did not load: its entry_points.txt is malformed.")
        return []


def _normalize(name: str) -> str:
    """A distribution's name as Python's packaging standards compare it, so that My_Plug is my-plug."""
    return re.sub(r"[-_.]+", "-", name).lower()


def is_from(plugin_name: str, distribution: str) -> bool:
    """Whether the plugin of this name belongs to that distribution."""
    return _normalize(plugin_name.partition(":")[0]) == _normalize(distribution)


def installed_plugins() -> list[Plugin]:
    """The installed plugins, with the built-in one first, except those listed in PACREGISTRY_DISABLE."""
    disabled = {_normalize(name.strip()) for name in os.environ.get(DISABLE, "").split(",")}
    entries: dict[tuple[bool, str], tuple[str, str, importlib.metadata.EntryPoint]] = {}
    for distribution in importlib.metadata.distributions():
        for entry in _entry_points(distribution):
            name = f"{distribution.name}:{entry.name}"
            if not disabled & {_normalize(name), _normalize(distribution.name)}:
                # A package that is on the path twice is imported from the first place.
                order = distribution.name != hooks.GROUP, name
                entries.setdefault(order, (name, distribution.version, entry))
    return [_load_entry_point(*entries[key]) for key in sorted(entries)]


def own_plugins() -> list[Plugin]:
    """The installed plugins of pacregistry's own distribution."""
    return [plugin for plugin in installed_plugins() if is_from(plugin.name, hooks.GROUP)]


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """A context in which the modules in `folder` can be imported. They leave `sys.modules` at its end.

    A later load therefore sees edits to them, and another plugin may have modules of the same names. No
    bytecode is written, since Python would reuse it for a file that is rewritten within a second.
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
    """Run a Python file, and return it as a plugin."""
    import cloudpickle

    if not path.is_file() or path.suffix != ".py":
        raise PacRegistryError(f"The plugin {path} is not a Python file that exists.")

    def importer() -> ModuleType:
        # Pickles from 0.1.0 name this module.
        module = ModuleType(f"pacregistry_file_{zlib.crc32(os.fsencode(path.resolve())):08x}")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        # Another process could not import the module, so its functions are pickled by value.
        cloudpickle.register_pickle_by_value(module)
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        return module

    return Plugin(f"{FILE}{path}", folder=path.parent).load(importer)
