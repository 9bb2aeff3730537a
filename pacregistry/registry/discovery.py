"""Loading plugins one at a time, so that a broken one costs only itself."""

import importlib.metadata
import importlib.util
import os
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import pluggy

from pacregistry.errors import PacRegistryError
from pacregistry.registry import hooks

DISABLE = "PACREGISTRY_DISABLE"


@dataclass
class Plugin:
    """One provider. Each has a manager of its own, because pluggy drops every result when one hook raises."""

    name: str
    version: str = ""
    error: str = ""
    manager: pluggy.PluginManager = field(default_factory=lambda: pluggy.PluginManager(hooks.GROUP))

    def call(self, hook: str, accepts: Callable[[Any], bool], expected: str) -> list[Any]:
        """What the hook returns. A failure is recorded in `error` and gives nothing."""
        if self.error:
            return []
        try:
            items = []
            for result in getattr(self.manager.hook, hook)():
                items += [result] if accepts(result) else list(result)
            for item in items:
                if not accepts(item):
                    raise TypeError(f"{hook} returned {item!r}, which is not {expected}")
        except (Exception, SystemExit) as error:
            self.error = _describe(error)
            return []
        return items


def _describe(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())


def _load(name: str, version: str, importer: Callable[[], Any]) -> Plugin:
    plugin = Plugin(name, version)
    plugin.manager.add_hookspecs(hooks)
    try:
        module = importer()
        plugin.manager.register(module, name)
        plugin.manager.check_pending()
        if not plugin.manager.get_hookcallers(module):
            raise LookupError("it has no function pacregistry_bounds marked with @hookimpl")
    except (Exception, SystemExit) as error:
        plugin.error = _describe(error)
    return plugin


@cache
def _installed(name: str, version: str, entry: importlib.metadata.EntryPoint) -> Plugin:
    return _load(name, version, entry.load)


def _mentions(entry: importlib.metadata.EntryPoint, word: str) -> bool:
    try:
        spec = importlib.util.find_spec(entry.module)
        return word.encode() in Path(spec.origin if spec and spec.origin else "").read_bytes()
    except (Exception, SystemExit):
        return False


def installed(mentioning: str = "") -> list[Plugin]:
    """The plugins in the entry-point group, except those that PACREGISTRY_DISABLE lists.

    Importing a plugin usually imports sympy. `mentioning` skips those whose source lacks that word.
    """
    disabled = {name.strip() for name in os.environ.get(DISABLE, "").split(",")}
    found = {}
    for entry in importlib.metadata.entry_points(group=hooks.GROUP):
        distribution, version = (entry.dist.name, entry.dist.version) if entry.dist else ("unknown", "")
        name = f"{distribution}:{entry.name}"
        if not disabled & {name, distribution} and (not mentioning or _mentions(entry, mentioning)):
            found[distribution != hooks.GROUP, name] = (name, version, entry)
    return [_installed(*found[key]) for key in sorted(found)]


def from_file(path: Path) -> Plugin:
    """The plugin in a Python file, which is run."""
    module_name = f"pacregistry_file_{zlib.crc32(os.fsencode(path.resolve())):08x}"
    spec = importlib.util.spec_from_file_location(module_name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise PacRegistryError(f"The plugin {path} is not a Python file that exists.")
    loader = spec.loader

    def importer() -> Any:
        module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
        loader.exec_module(module)
        return module

    return _load(f"file:{path}", "", importer)
