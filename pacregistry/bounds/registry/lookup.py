"""Bounds by name."""

import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from pacregistry.bounds.bound import Bound
from pacregistry.bounds.parameter import Formula
from pacregistry.bounds.registry import discovery
from pacregistry.bounds.registry.hooks import GROUP
from pacregistry.bounds.statistics import StatisticBound
from pacregistry.errors import PacRegistryError, suggestion, warn
from pacregistry.pickling import public

BoundLike: TypeAlias = Bound | str


@public
@dataclass(frozen=True)
class PluginInfo:
    """A plugin, and what it provides.

    Attributes:
        name: As `distribution:name`.
        version: The distribution's version.
        bounds: Its bounds that take a risk and a divergence.
        error: Why it failed to load, or "" if it did not.
        others: Its bounds for per-example losses and votes.
    """

    name: str
    version: str
    bounds: tuple[Bound, ...]
    error: str
    others: tuple[StatisticBound, ...] = ()


_lock = threading.RLock()
_loaded: dict[str, PluginInfo] = {}
_discovered = False


def _describe(plugin: discovery.Plugin) -> PluginInfo:
    bounds = plugin.call("pacregistry_bounds", lambda item: isinstance(item, Bound), "a Bound")
    in_class = tuple(bound for bound in bounds if not isinstance(bound, StatisticBound))
    others = tuple(bound for bound in bounds if isinstance(bound, StatisticBound))
    return PluginInfo(plugin.name, plugin.version, in_class, plugin.error, others)


def _providers() -> dict[str, list[tuple[str, Bound]]]:
    table: dict[str, list[tuple[str, Bound]]] = {}
    for plugin in plugins():
        for bound in (*plugin.bounds, *plugin.others):
            table.setdefault(bound.name, []).append((plugin.name, bound))
    return table


def _clash(name: str, providers: list[tuple[str, Bound]]) -> str:
    sources = [source for source, _ in providers]
    return (
        f"The name {name!r} is provided by {' and '.join(sources)}. Rename one, ask for "
        f"'{name}@{sources[-1].split(':')[0]}', or list a provider in {discovery.DISABLE}."
    )


def plugins() -> list[PluginInfo]:
    """Every plugin, working or not. The first call loads them, and warns of failures and repeated names."""
    global _discovered
    with _lock:
        if not _discovered:
            _discovered = True
            try:
                for plugin in discovery.installed():
                    _loaded[plugin.name] = _describe(plugin)
            except BaseException:
                _discovered = False
                raise
            for info in _loaded.values():
                if info.error:
                    warn(f"The plugin {info.name} did not load: {info.error}")
            for name, providers in _providers().items():
                if len(providers) > 1:
                    warn(_clash(name, providers))
        return list(_loaded.values())


def load_plugin(path: str | os.PathLike[str]) -> list[Bound]:
    """Run a plugin file, register its bounds and return them. None may be named as an installed bound is."""
    plugins()
    info = _describe(discovery.from_file(Path(path).resolve()))
    if info.error:
        raise PacRegistryError(f"The plugin {path} did not load: {info.error}")
    bounds = [*info.bounds, *info.others]
    with _lock:
        installed = {
            bound.name: plugin.name
            for plugin in _loaded.values()
            if not plugin.name.startswith(discovery.FILE)
            for bound in (*plugin.bounds, *plugin.others)
        }
        for bound in bounds:
            if bound.name in installed:
                raise PacRegistryError(
                    f"The plugin {path} names a bound {bound.name!r}, and so does {installed[bound.name]}. "
                    "Give the bound in the file another name."
                )
        _loaded[info.name] = info
    providers = _providers()
    for bound in bounds:
        # `get` refuses a name that two files share, so neither can stand in for the other.
        if len(providers[bound.name]) > 1:
            warn(_clash(bound.name, providers[bound.name]))
    return bounds


def shipped_bound(name: str) -> Bound | None:
    """The bound of this name that pacregistry's own distribution declares, if there is one."""
    return next((own for source, own in _providers().get(name, []) if _is_from(source, GROUP)), None)


def is_shipped(bound: Bound) -> bool:
    """Whether pacregistry's own distribution declares it. Any other plugin has only its own word."""
    return shipped_bound(bound.name) == bound.family


def every_bound() -> list[Bound]:
    """The bounds of every kind in the order declared, leaving out names that are repeated."""
    return [providers[0][1] for providers in _providers().values() if len(providers) == 1]


def registered(tag: str | None = None) -> list[Bound]:
    """The bounds that `names` lists."""

    def listed(bound: Bound) -> bool:
        if isinstance(bound, StatisticBound):
            return tag == bound.kind
        return tag is None or tag in bound.tags

    return list(filter(listed, every_bound()))


def names(tag: str | None = None) -> list[str]:
    """The names of the bounds that take a risk and a divergence, or of those with a tag such as "main".

    The other bounds are listed only under "losses" and "vote". `get` accepts every name.
    """
    return [bound.name for bound in registered(tag)]


def class_b_bound(bound: BoundLike) -> Bound:
    """The bound, or the reason why it is not of the form b(x, d)."""
    bound = get(bound)
    if isinstance(bound, StatisticBound):
        bound.refuse()
    return bound


def split_spec(spec: str) -> tuple[str, dict[str, str]]:
    """The name and the settings of a string like "name:a=1,b=2"."""
    name, _, rest = spec.partition(":")
    settings: dict[str, str] = {}
    for item in rest.split(",") if rest.strip() else []:
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals or key in settings:
            raise PacRegistryError(f"Cannot read {spec!r}. Set each parameter once, as in {name}:a=1,b=2.")
        settings[key] = value
    return name.strip(), settings


def _is_from(source: str, distribution: str) -> bool:
    """Whether a plugin belongs to the distribution of this name. Every plugin does if there is no name."""
    return not distribution or discovery.normalised(distribution) == discovery.normalised(
        source.split(":")[0]
    )


def get(name: BoundLike, /, **settings: Formula) -> Bound:
    """A bound by name, with these parameters set. The name may carry settings, as in "name:lam=0.01"."""
    if isinstance(name, Bound):
        return name.set(**settings) if settings else name
    if not isinstance(name, str):
        raise PacRegistryError(f"bound = {name!r} must be a Bound or a registered name.")
    name, written = split_spec(name)
    name, _, provider = name.partition("@")
    table = _providers()
    found = [entry for entry in table.get(name, []) if _is_from(entry[0], provider)]
    if "," in name:
        raise PacRegistryError(f"{name!r} names several bounds. Repeat --bound, or pass a list.")
    if not found:
        hint = suggestion(name, table) if name not in table else f" {provider} does not provide it."
        raise PacRegistryError(f"No bound is named {name!r}.{hint or ' `pacregistry list` shows the names.'}")
    if len(found) > 1:
        raise PacRegistryError(_clash(name, found))
    return get(found[0][1], **(written | settings))
