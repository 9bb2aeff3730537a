"""Looking up bounds by name, in the plugins that are loaded."""

import itertools
import os
import re
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from pacregistry.bounds.bound import Bound
from pacregistry.bounds.formulas import Formula
from pacregistry.bounds.registry import discovery
from pacregistry.bounds.registry.aliases import aliases, plain_spelling
from pacregistry.bounds.registry.hooks import GROUP
from pacregistry.bounds.statistics import StatisticBound
from pacregistry.errors import PacRegistryError, did_you_mean, warn
from pacregistry.pickling import public

BoundLike: TypeAlias = Bound | str


@public
@dataclass(frozen=True)
class PluginInfo:
    """A plugin and the bounds that it provides, as `plugins` lists them.

    Attributes:
        name: "distribution:entry-point" for an installed plugin, and "file:path" for a plugin file.
        version: The distribution's version.
        bounds: The plugin's bounds of class B(D, b).
        error: Why the plugin failed to load, or "" if it loaded.
        others: The plugin's `LossBound`s and `VoteBound`s.
    """

    name: str
    version: str
    bounds: tuple[Bound, ...]
    error: str
    others: tuple[StatisticBound, ...] = ()


_lock = threading.RLock()
_loaded: dict[str, PluginInfo] = {}
_discovered = False


def _plugin_info(plugin: discovery.Plugin) -> PluginInfo:
    bounds = plugin.call("pacregistry_bounds", lambda item: isinstance(item, Bound), "a Bound")
    in_class = tuple(bound for bound in bounds if not isinstance(bound, StatisticBound))
    others = tuple(bound for bound in bounds if isinstance(bound, StatisticBound))
    return PluginInfo(plugin.name, plugin.version, in_class, plugin.error, others)


def _providers() -> dict[str, list[tuple[str, Bound]]]:
    """For each bound's name, every (plugin's name, bound) that has it."""
    table: dict[str, list[tuple[str, Bound]]] = {}
    for plugin in plugins():
        for bound in (*plugin.bounds, *plugin.others):
            table.setdefault(bound.name, []).append((plugin.name, bound))
    return table


def _ambiguity_message(name: str, providers: list[tuple[str, Bound]]) -> str:
    sources = [source for source, _ in providers]
    return (
        f"The name {name!r} is provided by {' and '.join(sources)}. Rename one, ask for "
        f"'{name}@{sources[-1].split(':')[0]}', or list a provider in {discovery.DISABLE}."
    )


def plugins() -> list[PluginInfo]:
    """List every plugin, including those that failed to load.

    The first call loads the installed plugins. It warns of each failure, and of each name that two bounds
    share.
    """
    global _discovered
    with _lock:
        if not _discovered:
            _discovered = True
            try:
                for plugin in discovery.installed_plugins():
                    _loaded[plugin.name] = _plugin_info(plugin)
            except BaseException:
                _discovered = False
                raise
            for info in _loaded.values():
                if info.error:
                    warn(f"The plugin {info.name} did not load: {info.error}")
            for name, providers in _providers().items():
                if len(providers) > 1:
                    warn(_ambiguity_message(name, providers))
        return list(_loaded.values())


def load_plugin(path: str | os.PathLike[str]) -> list[Bound]:
    """Run a Python file as a plugin, register its bounds, and return them.

    It is an error if one of the bounds has the name of an installed bound.
    """
    plugins()
    info = _plugin_info(discovery.from_file(Path(path).resolve()))
    if info.error:
        raise PacRegistryError(f"The plugin {path} did not load: {info.error}")
    bounds = [*info.bounds, *info.others]
    with _lock:
        providers = _providers()
        for bound in bounds:
            for source, _ in providers.get(bound.name, []):
                if not source.startswith(discovery.FILE):
                    raise PacRegistryError(
                        f"The plugin {path} names a bound {bound.name!r}, and so does {source}. "
                        "Give the bound in the file another name."
                    )
        _loaded[info.name] = info
    providers = _providers()
    for bound in bounds:
        # `get` refuses a name that two files share, so neither can stand in for the other.
        if len(providers[bound.name]) > 1:
            warn(_ambiguity_message(bound.name, providers[bound.name]))
    return bounds


def shipped_bound(name: str) -> Bound | None:
    """The built-in bound of this name, if there is one."""
    providers = _providers().get(name, [])
    return next((bound for source, bound in providers if discovery.is_from(source, GROUP)), None)


def is_shipped(bound: Bound) -> bool:
    """Whether this is a built-in bound, perhaps with parameters set."""
    return shipped_bound(bound.name) == bound.family


def aliases_of(bound: Bound) -> list[str]:
    """The names that papers and code give a built-in bound. Other bounds have none."""
    return list(aliases().get(bound.name, [])) if is_shipped(bound) else []


def _by_spelling() -> dict[str, tuple[str, Bound]]:
    """Each built-in bound with its plugin's name, under the plain spelling of its name and of each alias."""
    return {
        plain_spelling(spelling): (source, bound)
        for name, providers in _providers().items()
        for source, bound in providers
        if discovery.is_from(source, GROUP)
        for spelling in (name, *aliases().get(name, []))
    }


def every_bound() -> list[Bound]:
    """The bounds of every kind, in the order declared, except those whose name is ambiguous."""
    return [providers[0][1] for providers in _providers().values() if len(providers) == 1]


def registered_bounds(tag: str | None = None) -> list[Bound]:
    """The bounds that `names` lists."""

    def is_listed(bound: Bound) -> bool:
        if isinstance(bound, StatisticBound):
            return tag == bound.kind
        return tag is None or tag in bound.tags

    return list(filter(is_listed, every_bound()))


def names(tag: str | None = None) -> list[str]:
    """The names of the registered bounds of class B(D, b), or of those with a tag such as "main".

    A `LossBound` is listed only under the tag "losses", and a `VoteBound` only under "vote". `get` accepts
    the names of all three kinds.
    """
    return [bound.name for bound in registered_bounds(tag)]


def class_b_bound(bound: BoundLike) -> Bound:
    """Like `get`, but raises an error for a bound outside class B(D, b)."""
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


def _hint(name: str) -> str:
    """For a name that no bound has: the bounds that cite it as an author, or else a similar name."""
    bounds, spelling = every_bound(), plain_spelling(name)
    authors = {bound.name: re.findall(r"\b[A-Z][\w-]+", bound.reference) for bound in bounds}
    if citing := [key for key, words in authors.items() if spelling in map(plain_spelling, words)]:
        return f" These name it in their source: {', '.join(citing)}."
    known = [*_providers(), *itertools.chain.from_iterable(aliases().values())]
    return did_you_mean(name, known) or " `pacregistry list` shows the names."


def _find(name: str) -> Bound:
    """The one bound with this name, which may end in "@distribution". A registered name beats an alias."""
    name, _, distribution = name.partition("@")
    if "," in name:
        raise PacRegistryError(f"{name!r} names several bounds. Repeat --bound, or pass a list.")
    table = _providers()
    if name in table:
        matches = table[name]
    elif match := _by_spelling().get(plain_spelling(name)):
        matches = [match]
    else:
        raise PacRegistryError(f"No bound is named {name!r}.{_hint(name)}")
    if distribution:
        matches = [(source, bound) for source, bound in matches if discovery.is_from(source, distribution)]
    if not matches:
        raise PacRegistryError(f"No bound is named {name!r}. {distribution} does not provide it.")
    if len(matches) > 1:
        raise PacRegistryError(_ambiguity_message(name, matches))
    return matches[0][1]


def get(name: BoundLike, /, **settings: Formula) -> Bound:
    """Look up a registered bound, and set some of its parameters.

    Args:
        name: A bound's name, or a `Bound`. A name may carry settings, as in "name:lam=0.01". If two plugins
            provide the name, "name@distribution" selects one. A built-in bound is also found under its
            aliases, such as "fquad", whatever the case and hyphens. It keeps its own name in results.
        **settings: Values for parameters. They override those in the name.
    """
    if isinstance(name, Bound):
        return name.set(**settings) if settings else name
    if not isinstance(name, str):
        raise PacRegistryError(f"bound = {name!r} must be a Bound or a registered name.")
    name, written = split_spec(name)
    return get(_find(name), **(written | settings))
