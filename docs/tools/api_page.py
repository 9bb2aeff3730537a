"""The API page: the names that most users need, and then every public name.

The file has each name's signature and summary, so that it reads without the site. The site has the whole
docstrings in their place, through `on_page_markdown`, which is a mkdocs hook.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import griffe

import pacregistry
import pacregistry.symbols

ROOT = Path(__file__).parents[2]

INTRODUCTION = """\
Only what this page lists is public. Import a name from `pacregistry`, unless its section names a module.
`help(name)` explains each argument and field, and so does this page in the site that `mkdocs serve` shows."""

CONVENTIONS = """\
A bound is passed as a `Bound`, a name, or a name with settings such as `"catoni:lam=0.01"`. Numbers may be
lists, or numpy, pandas, torch or JAX arrays. Statuses compare equal to strings such as `"proved"`. Bad input
raises `PacRegistryError`. [The theory](explanation/theory.md) defines the terms."""

MAIN_NAMES = {
    "Bound": "declare a bound by D and b, or derive one from a comparator or a divergence",
    "Parameter": "declare a bound's parameter",
    "get": "look up a bound by name",
    "hookimpl": "mark a plugin's [hook](#hooks)",
    "prove": "prove or refute a bound",
    "check": "decide the assumptions A1 and A2",
    "proof_table": "tabulate or typeset proofs, or have Coq check them",
    "dominates": "prove that one bound is never above another",
    "tightest": "find the lowest bound over a range of risk, KL and n",
    "compare": "tabulate the prior mass that each bound needs",
    "log_q_bar": "get that mass, Q-bar, for one bound",
    "b_min": "get a bound's minimum over posteriors, for a two-point prior",
    "derive": "get formulas for B_min and Q-bar",
    "lower_envelope": "get the value that no valid KL bound with A1 and A2 can beat",
    "certify": "certify a posterior, from its empirical risk and divergence",
    "certify_table": "certify a file or table of runs, under several bounds",
    "holdout_bound": "certify any model from its held-out score",
    "verify": "recompute a record or a saved table",
    "sample_size": "find the n that a target needs",
    "kl_inverse": "invert the binary KL divergence",
    "RiskPrior": "describe a finite prior by its predictors' risks",
    "optimal_posterior": "find the best posterior on such a prior",
    "objective": "train on a bound, in torch or JAX",
    "Table": "print, export or typeset any table",
    "adapters.torch.GaussianPosterior": "certify a torch module (an extension)",
}

# The members that the file lists. The site has all of them.
MAIN_MEMBERS = {
    "Bound": "D b parameters set from_comparator from_divergence",
    "Proof": "status premises steps counterexample latex coq",
    "Dominance": "status witness latex",
    "Requirement": "log_mass status bound",
    "Certificate": "value confidence risk divergence n parameters ledger meaning vacuous to_json",
    "Solution": "value status bound",
    "Posterior": "value weights",
    "Diagnosis": "verdict explanation posterior lower_limit",
    "Table": "rows notes view render to_pandas",
    "Verification": "passed failures trusted",
    "GaussianPrior": "count model risk_function",
    "GaussianPosterior": "kl risk certify",
    "ModelCertificate": "sampled_risk held_out_bound lower",
}

# Each section of the top-level names, with the packages whose names it takes. The longest match decides.
CORE = {
    "Declaring and finding bounds": ("bounds", "atoms"),
    "Assumptions and validity": ("assumptions", "validity", "dominance"),
    "B_min and Q-bar": ("prior_mass",),
    "Certificates": ("certificates", "evaluation"),
    "Priors and optimal posteriors": ("posteriors",),
    "Tables and figures": ("reports", "io"),
    "Statuses and errors": ("statuses", "errors"),
}
EXTENSIONS = {
    "Extension: losses and votes": ("bounds.statistics", "certificates.losses_votes", "reports.losses_votes"),
    "Extension: tails": ("rare_events",),
}
# Few users need these, so the file only names what they hold.
HELPER_MODULES = (
    "pacregistry.testing.strategies",
    "pacregistry.reports",
    "pacregistry_bounds.catoni_formulas",
)
EXTENSION_MODULES = ("pacregistry.adapters.sklearn", "pacregistry.adapters.torch")

Listing = Callable[[Iterable[griffe.Object]], str]


def _is_result(item: griffe.Object) -> bool:
    """Users read a result and never build one, so its fields matter and its constructor does not."""
    return "dataclass" in item.labels and "Args:" not in item.docstring.value


def _signature(item: griffe.Object) -> str:
    # Python passes the first two, and hypothesis passes a strategy's `draw`.
    words, supplied = [], ("self", "cls", "draw")
    for parameter in item.parameters:
        if parameter.kind == griffe.ParameterKind.keyword_only and not any("*" in word for word in words):
            words.append("*")
        if parameter.kind.name.startswith("var"):
            words.append("*" * (1 + (parameter.kind == griffe.ParameterKind.var_keyword)) + parameter.name)
        elif parameter.name not in supplied:
            words.append(parameter.name + f"={parameter.default}" * (parameter.default is not None))
    return f"({', '.join(words)})"


def _details(item: griffe.Class) -> str:
    """The values of an enumeration, or the fields and methods that most users need."""
    if any("Enum" in str(base) for base in item.bases):
        values = [str(member.value).replace("'", '"') for member in item.members.values()]
        return "" if values[0] in item.docstring.lines[0] else f" One of {', '.join(values)}."
    members = [item[name] for name in MAIN_MEMBERS.get(item.name, "").split()]
    names = [f"`{member.name}{_signature(member) if member.is_function else ''}`" for member in members]
    return f" It has {', '.join(names)}." if names else ""


def _summary(item: griffe.Object) -> str:
    is_called = item.is_function or (not _is_result(item) and "__init__" in item.members)
    line = f"- `{item.name}{_signature(item) if is_called else ''}`: {item.docstring.lines[0]}"
    return line + (_details(item) if item.is_class else "")


def names_only(items: Iterable[griffe.Object]) -> str:
    return f"It has {', '.join(f'`{item.name}`' for item in items)}."


def summaries(items: Iterable[griffe.Object]) -> str:
    return "\n".join(map(_summary, items))


def whole_docstrings(items: Iterable[griffe.Object]) -> str:
    """Directives that mkdocstrings fills."""
    no_constructor = "\n    options: {merge_init_into_class: false}"
    return "\n\n".join(f"::: {item.path}" + no_constructor * _is_result(item) for item in items)


def _top_level(source: griffe.ModulesCollection) -> dict[str, list[griffe.Object]]:
    titles = {package: title for title, packages in (CORE | EXTENSIONS).items() for package in packages}
    sections: dict[str, list[griffe.Object]] = {title: [] for title in titles.values()}
    for name in pacregistry.__all__:
        if name != "hookimpl":
            item = source[source[f"pacregistry.{name}"].canonical_path]
            package = max((key for key in titles if item.path.startswith(f"pacregistry.{key}.")), key=len)
            sections[titles[package]].append(item)
    # A module's functions come before the results that they return.
    for items in sections.values():
        items.sort(key=lambda item: (item.module.path, item.is_class))
    return sections


def _module(source: griffe.ModulesCollection, path: str, listing: Listing) -> Iterator[str]:
    module = source[path]
    items = [module[str(name)] for name in module.exports if name not in pacregistry.__all__]
    yield from (f"## {path}", module.docstring.value)
    yield listing(source[item.canonical_path] for item in items if not item.is_module)


def api(listing: Listing = summaries, helper_listing: Listing = names_only) -> Iterator[str]:
    # The source is read and not imported, so that the adapters' libraries need not be installed.
    loader = griffe.GriffeLoader(extensions=griffe.load_extensions(), search_paths=[ROOT, ROOT / "plugins"])
    for package in ("pacregistry", "pacregistry_bounds"):
        loader.load(package)
    source = loader.modules_collection
    sections = _top_level(source)

    yield from ("# API reference", INTRODUCTION, "## The names that most users need")
    rows = (f"| `{name}` | {purpose} |" for name, purpose in MAIN_NAMES.items())
    yield from ("\n".join(["| use | to |", "|---|---|", *rows]), CONVENTIONS)
    for title in CORE:
        yield from (f"## {title}", listing(sections[title]))
    yield from ("## Hooks", "A plugin defines either or both, with the decorator `pacregistry.hookimpl`.")
    yield listing(
        source[f"pacregistry.bounds.registry.hooks.pacregistry_{name}"] for name in ("bounds", "commands")
    )
    yield from ("## pacregistry.symbols", inspect.getdoc(pacregistry.symbols))
    yield from _module(source, "pacregistry.testing", listing)
    for path in HELPER_MODULES:
        yield from _module(source, path, helper_listing)
    for title in EXTENSIONS:
        yield from (f"## {title}", listing(sections[title]))
    for path in EXTENSION_MODULES:
        yield from _module(source, path, listing)


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    return "\n\n".join(api(whole_docstrings, whole_docstrings)) if page.file.src_uri == "api.md" else markdown
