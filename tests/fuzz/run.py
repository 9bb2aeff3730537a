"""Fuzzes the formula parser or the file reader. Only the library's own error may come out.

pip install atheris
python tests/fuzz/run.py parser -max_total_time=300 -timeout=10
python tests/fuzz/run.py reader -max_total_time=300 -timeout=10
"""

import contextlib
import importlib.util
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["pacregistry"]):
    from pacregistry import Bound, PacRegistryError, Parameter
    from pacregistry.errors import PacRegistryWarning
    from pacregistry.io.matrices.votes import read_votes
    from pacregistry.io.options import FileOptions
    from pacregistry.io.predictors import read_predictors
    from pacregistry.io.runs import read_runs
    from pacregistry.reports.certify.runs import Runs
    from pacregistry.reports.tables.exports import as_csv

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
    lambda path, options: as_csv(Runs.of_table(*read_runs(path, options, {"delta": 0.05}, None, [])).kept),
    lambda path, options: read_predictors(path, options, {"n": 10, "delta": 0.05}, (None, (0, 1))),
    lambda path, options: read_predictors(path, options, {"delta": 0.05}, (None, (0, 1)), True),
    lambda path, options: read_votes(path, options, {}, None, None),
    lambda path, options: read_votes(path, options, {}, path, path),
]


def reader(data):
    with tempfile.NamedTemporaryFile() as file:
        (path := Path(file.name)).write_bytes(data)
        for options in OPTIONS:
            for read in READINGS:
                with contextlib.suppress(PacRegistryError):
                    read(path, options)


def sample_files():
    sys.path.insert(0, str(tests := Path(__file__).parent.parent))
    spec = importlib.util.spec_from_file_location("samples", tests / "io" / "test_files.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    # One very long sample would make the fuzzer spend its time on others as long.
    return [
        text.encode() if isinstance(text, str) else text for text in module.SAME.values() if len(text) < 9999
    ]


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
