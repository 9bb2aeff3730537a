"""The names under which objects are pickled, which do not change when code moves.

A pickle names each class and function by its module. A public class is therefore given the module from which
users import it. An internal one that results hold is given this module, whose `__getattr__` finds it.
"""

import importlib
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

STORED = {
    "Examples": "adapters.torch.examples",
    "Fit": "adapters.torch.leakage",
    "InputSummary": "adapters.torch.resemblance",
    "Network": "adapters.torch.network",
    "Interval": "arithmetic.intervals",
    "DefinedCall": "atoms.defined",
    "_AtomLeaf": "atoms.defined",
    "kl": "atoms.kl",
    "klinv_first": "atoms.klinv_first",
    "relative_entropy": "atoms.relative_entropy",
    "TrustedCall": "atoms.trusted",
    "_Holder": "atoms.trusted",
    "_rebuilt": "bounds.formulas",
    "Layer": "certificates.divergences.gaussians",
    "Comparator": "constructions.comparator",
    "ComparatorInverse": "constructions.comparator_atoms",
    "LogMoment": "constructions.comparator_atoms",
    "ConjugateGap": "constructions.generator_atoms",
    "TailIntegral": "constructions.generator_atoms",
    "Relation": "inequalities.claims",
    "Step": "inequalities.steps",
    "least_mass": "prior_mass.symbolic.q_max",
    "Level": "rare_events.particles",
    "Moves": "rare_events.pilot",
    "Schedule": "rare_events.pilot",
    "SecondRun": "rare_events.second_runs",
    "Stage": "rare_events.second_runs",
    "certificate_cell": "reports.certificate_cells",
    "MapOutcome": "reports.plots.winners",
    "Cell": "reports.tables.cells",
    "input_cell": "reports.tables.cells",
    "RoundedNumber": "reports.tables.rounding",
}
"""The module that defines each `stored` name. To move one, change its line here."""

# Each plugin function that this process has pickled or unpickled, by a random token. One that comes back from
# a worker is then the same object, so its bound is equal to the one that was sent.
_functions: dict[str, Callable[..., object]] = {}


def public_in(module: str) -> Callable[[T], T]:
    """A decorator for a class or function that users import from `module`, to pickle it under that name."""

    def set_module(item: T) -> T:
        item.__module__ = module
        return item

    return set_module


def public(item: T) -> T:
    """Decorates a class that users import from `pacregistry`."""
    return public_in("pacregistry")(item)


def stored(item: T) -> T:
    """Decorates an internal class or function that pickles hold. It also needs a line in STORED."""
    return public_in(__name__)(item)


def __getattr__(name: str) -> object:
    if name not in STORED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"pacregistry.{STORED[name]}"), name)


@dataclass(frozen=True)
class Portable:
    """Pickles a plugin's function by value, since it may be a lambda or in a file that cannot be imported."""

    function: Callable[..., object]

    def __reduce__(self) -> tuple[object, ...]:
        import cloudpickle

        token = next((key for key, f in list(_functions.items()) if f is self.function), uuid.uuid4().hex)
        _functions[token] = self.function
        return _received, (token, cloudpickle.dumps(self.function))


def _received(token: str, pickled: bytes) -> Callable[..., object]:
    """Pickles name this function, so it keeps its name and its module."""
    import cloudpickle

    if token not in _functions:
        _functions[token] = cloudpickle.loads(pickled)
    return _functions[token]
