"""Fuzzes the formula parser or the file reader. Only the library's own error may come out.

pip install atheris
python tests/fuzz/run.py parser -max_total_time=300 -timeout=10
python tests/fuzz/run.py reader -max_total_time=300 -timeout=10
"""

import contextlib
import copy
import importlib.util
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["pacregistry"]):
    from pacregistry import Bound, PacRegistryError, Parameter
    from pacregistry.errors import PacRegistryWarning
    from pacregistry.io.columns import Columns
    from pacregistry.io.options import FileOptions
    from pacregistry.io.predictors import read_predictors
    from pacregistry.io.reader import parse_sheet
    from pacregistry.io.runs import runs_from_table
    from pacregistry.io.values import Values
    from pacregistry.reports.exports import as_csv

ATOMS = [
    "t",
    "n",
    "delta",
    "lambda",
    "e",
    "pi",
    "0",
    "1",
    "2",
    "9",
    "0.5",
    "1e400",
    "1e-400",
    "9999",
    "(1/9999)",
]
SHAPES = [
    *(f"({{}}{sign}{{}})" for sign in "+-*/^"),
    *(f"{name}({{}})" for name in ("-", "log", "exp", "sqrt", "abs", "gamma", "loggamma", "expm1")),
    *(f"{name}({{}},{{}})" for name in ("min", "max", "klinv")),
    "Piecewise(({},{}<{}),({},True))",
]


def formula(stream, depth=0):
    """Bytes as a well-formed formula, since few random strings get past the syntax."""
    choice = next(stream, 0)
    if choice < 100 or depth > 12:
        return ATOMS[choice % len(ATOMS)]
    shape = SHAPES[choice % len(SHAPES)]
    return shape.format(*(formula(stream, depth + 1) for _ in range(shape.count("{}"))))


def parser(data):
    for text in (data.decode("utf-8", "surrogateescape"), formula(iter(data))):
        with contextlib.suppress(PacRegistryError):
            Bound("fuzzed", D=text, b="x", parameters=[Parameter("lambda", 0, 1)])


OPTIONS = [
    FileOptions(),
    FileOptions({"risk": "1"}, header=False, percent=True, decimal=","),
    FileOptions(transpose=True, skip_incomplete=True),
]
READINGS = [
    lambda values: as_csv(runs_from_table(values, {"delta": 0.05}).kept),
    lambda values: read_predictors(values, {"n": 10, "delta": 0.05}),
    lambda values: read_predictors(values, {"delta": 0.05}, losses=True),
]


def reader(data):
    for options in OPTIONS:
        with contextlib.suppress(PacRegistryError):
            sheet = parse_sheet("file", data, options)
            for read in READINGS:
                with contextlib.suppress(PacRegistryError):
                    read(Values(Columns(copy.deepcopy(sheet), options)))


def sample_files():
    sys.path.insert(0, str(tests := Path(__file__).parent.parent))
    spec = importlib.util.spec_from_file_location("samples", tests / "io" / "test_files.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return [text.encode() if isinstance(text, str) else text for text in module.SAME.values()]


if __name__ == "__main__":
    target = {"parser": parser, "reader": reader}[sys.argv[1]]
    seeds = (
        sample_files()
        if target is reader
        else [b"t*log(t) + Min(1, t^2)/n", b"Piecewise((t, t < 2), (1e3, True))"]
    )
    warnings.simplefilter("error", RuntimeWarning)
    warnings.simplefilter("ignore", PacRegistryWarning)
    with tempfile.TemporaryDirectory() as corpus:
        for index, seed in enumerate(seeds):
            Path(corpus, str(index)).write_bytes(seed)
        atheris.Setup([sys.argv[0], corpus, *sys.argv[2:]], target)
        atheris.Fuzz()
