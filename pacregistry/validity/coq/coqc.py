"""Running Coq's compiler on an exported proof, and reading its answer."""

import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from pacregistry.errors import PacRegistryError

SECONDS = 120.0
"""The default time limit. The slowest export in the benchmarks takes an eighth of it."""
SCOPE = "Coq checked the premises too. Its theorem does not cover continuous data or a Gaussian posterior."
_MOST_SECONDS = 86_400

_HOW_TO_INSTALL = (
    "On Debian or Ubuntu, run: sudo apt-get install coq libcoq-interval. Elsewhere, run: opam install coq "
    "coq-interval, or see https://rocq-prover.org/install."
)
# The standard library's axioms for the real numbers and for classical logic.
_STANDARD_AXIOMS = {"sig_forall_dec", "sig_not_dec", "functional_extensionality_dep", "classic"}
# The modules of the machine integers and floats, on which the tactic `interval` computes.
_PRIMITIVES = {"PrimInt63", "Uint63", "Uint63Axioms", "Sint63", "PrimFloat", "FloatAxioms"}
# Coq prints the whole context with an error, and the cause comes last.
_LONGEST_ERROR = 400


class CoqStatus(StrEnum):
    CHECKED = "checked by Coq, for finite example and predictor spaces"
    REJECTED = "rejected by Coq"
    TIMED_OUT = "not checked: Coq ran out of time"
    NOT_EXPORTED = "not checked: no export"


@dataclass(frozen=True)
class CoqCheck:
    """What came of checking a proof in Coq. Unless it was checked, `reason` is a sentence that says why."""

    status: CoqStatus
    reason: str = ""


def find_coqc() -> str:
    if not (path := shutil.which("coqc")):
        raise PacRegistryError(f"Coq is not installed: there is no coqc on the PATH. {_HOW_TO_INSTALL}")
    return path


def check(source: str, seconds: float = SECONDS) -> CoqCheck:
    """Run coqc on a file that ends with `Print Assumptions`, in a folder of its own."""
    if not 0 < seconds <= _MOST_SECONDS:
        raise PacRegistryError(f"The time limit on Coq, {seconds:g} s, must be positive and at most a day.")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Bound.v").write_text(source, "utf-8")
        try:
            command = [find_coqc(), "-noglob", "Bound.v"]
            run = subprocess.run(
                command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace", timeout=seconds
            )
        except subprocess.TimeoutExpired:
            return CoqCheck(CoqStatus.TIMED_OUT, f"Coq was stopped after {seconds:g} s.")
        except OSError as error:
            raise PacRegistryError(f"Cannot run coqc: {error.strerror}. {_HOW_TO_INSTALL}") from None
    message = " ".join(run.stderr.split())
    if run.returncode and re.search(r"(physical path|Unable to locate library).* Interval", message):
        raise PacRegistryError(
            f"This proof needs Coq's library Interval, which is not installed. {_HOW_TO_INSTALL}"
        )
    if run.returncode:
        place = "".join(re.findall(r"(line \d+), characters", message)[-1:])
        cause = (
            message.rpartition("Error: ")[2][-_LONGEST_ERROR:] or f"it exited with status {run.returncode}."
        )
        return CoqCheck(CoqStatus.REJECTED, f"Coq stopped{f' at {place}' * bool(place)}: {cause}")
    axioms = re.findall(r"^[\w.']+", run.stdout.partition("Axioms:")[2], re.MULTILINE)
    if not axioms:
        return CoqCheck(
            CoqStatus.REJECTED, "coqc did not list the axioms of the theorem, so it did not check it."
        )
    if others := [name for name in axioms if not _is_standard(name)]:
        return CoqCheck(
            CoqStatus.REJECTED, f"The proof rests on axioms that are not standard: {', '.join(others)}."
        )
    return CoqCheck(CoqStatus.CHECKED)


def _is_standard(axiom: str) -> bool:
    *modules, name = axiom.split(".")
    return name in _STANDARD_AXIOMS or not _PRIMITIVES.isdisjoint(modules)
