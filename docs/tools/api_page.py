"""The API page: one mkdocstrings entry for each public name, which the site fills from its docstring."""

import inspect
from collections.abc import Iterator
from pathlib import Path

import griffe

import pacregistry
import pacregistry.symbols

ROOT = Path(__file__).parents[2]

INTRODUCTION = """\
Only what this page lists is public. The site, which `mkdocs serve` shows, fills each entry from its
docstring. So does `help()`.

| in a signature | means |
|---|---|
| `BoundLike` | A `Bound`, a registered name, or a name with settings such as `"catoni:lam=0.01"`. |
| `Numbers` | A number, a list, or a numpy, pandas, torch or JAX array. Entries say if they broadcast. |
| `Reals` | A float where every input was one number, and an array otherwise. |
| `Formula` | A number, a string or a sympy expression. |
| `StatusValue` and the like | A member of that `StrEnum`, which equals its string. |

Bad input raises `PacRegistryError`."""

# Each section of the top-level names, with the modules whose names it takes. The first match decides.
SECTIONS = {
    "Declaring and finding bounds": ("bounds", "atoms"),
    "Assumptions and validity": ("assumptions", "validity", "dominance"),
    "B_min and Q-bar": ("prior_mass",),
    "Certificates": ("certificates", "evaluation"),
    "Priors and optimal posteriors": ("posteriors", "rare_events"),
    "Tables and figures": ("reports", "io"),
    "Statuses and errors": ("statuses", "errors"),
}
MODULES = (
    "pacregistry.adapters.sklearn",
    "pacregistry.adapters.torch",
    "pacregistry.testing",
    "pacregistry.testing.strategies",
    "pacregistry.reports",
    "pacregistry_bounds.catoni_formulas",
)


def _entry(item: griffe.Object) -> str:
    # Users read a result and never build one, so its fields matter and its constructor does not.
    is_result = "dataclass" in item.labels and item.docstring and "Args:" not in item.docstring.value
    return f"::: {item.path}" + ("\n    options: {merge_init_into_class: false}" if is_result else "")


def _top_level(source: griffe.ModulesCollection) -> dict[str, list[griffe.Object]]:
    sections: dict[str, list[griffe.Object]] = {title: [] for title in SECTIONS}
    for name in pacregistry.__all__:
        if name != "hookimpl":
            module = source[f"pacregistry.{name}"].canonical_path.rpartition(".")[0]
            title = next(title for title, layers in SECTIONS.items() if module.split(".")[1] in layers)
            sections[title].append(source[f"{module}.{name}"])
    # A module's functions come before the results that they return.
    for items in sections.values():
        items.sort(key=lambda item: (item.module.path, item.is_class))
    return sections


def api() -> Iterator[str]:
    # The source is read and not imported, so that the adapters' libraries need not be installed.
    loader = griffe.GriffeLoader(extensions=griffe.load_extensions(), search_paths=[ROOT, ROOT / "plugins"])
    for package in ("pacregistry", "pacregistry_bounds"):
        loader.load(package)
    source = loader.modules_collection

    yield from ("# API reference", INTRODUCTION)
    for title, items in _top_level(source).items():
        yield from (f"## {title}", "Import these from `pacregistry`.", *map(_entry, items))
    yield "## Hooks"
    yield "A plugin marks each of these that it defines with the decorator `pacregistry.hookimpl`."
    yield from (
        f"::: pacregistry.bounds.registry.hooks.pacregistry_{name}" for name in ("bounds", "commands")
    )
    yield from ("## pacregistry.symbols", inspect.getdoc(pacregistry.symbols))
    yield f"It holds {', '.join(f'`{name}`' for name in pacregistry.symbols.__all__)}."
    for module in (source[path] for path in MODULES):
        yield from (f"## {module.path}", module.docstring.value)
        items = [module[str(name)] for name in module.exports if name not in pacregistry.__all__]
        yield from (_entry(source[item.canonical_path]) for item in items if not item.is_module)
