"""Plugins that are loaded from a file."""

import json
import math
import multiprocessing
import os
import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pytest

import pacregistry
from support import refused

PLUGIN = """
import numpy as np
from sympy import log
from pacregistry import Bound, TrustedFunction, hookimpl
from pacregistry.symbols import d, delta, n, t, x
{preamble}
own = TrustedFunction("own", {function}, domain=(0, np.inf), range=(0, np.inf), monotone="increasing")

@hookimpl
def pacregistry_bounds():
    return [Bound("mine", D=t * log(t), b=x + own((d + log(2 * n / delta)) / n))]
"""
AT = {"kl": 3, "n": 1000, "delta": 0.05, "assume": True}
ROOT = math.sqrt((3 + math.log(2 * 1000 / 0.05)) / 1000)


@pytest.fixture
def load(cli, tmp_path):
    def load(function, preamble="", folder=tmp_path):
        folder.mkdir(exist_ok=True)
        (path := folder / "mine.py").write_text(PLUGIN.format(function=function, preamble=preamble))
        # Python takes a file of the same size and second for unchanged.
        os.utime(path, (0, 0))
        return pacregistry.load_plugin(path)[0]

    return load


def certified(bound):
    return pacregistry.certify(bound, 0.1, **AT).value


def test_a_rewritten_file_gives_its_new_formula(load):
    for factor in (2, 3):
        assert certified(load(f"lambda u: {factor} * np.sqrt(u)")) == pytest.approx(0.1 + factor * ROOT)


@pytest.mark.filterwarnings("ignore:The name 'mine'")
def test_a_module_beside_the_file_is_the_one_imported(load, tmp_path):
    for name, factor in (("a", 2), ("a", 3), ("b", 4)):
        (folder := tmp_path / name).mkdir(exist_ok=True)
        (folder / "beside.py").write_text(f"def root(u): return {factor} * u**0.5")
        os.utime(folder / "beside.py", (0, 0))
        bound = load("beside.root", "import beside", folder)
        assert certified(bound) == pytest.approx(0.1 + factor * ROOT)


def test_its_own_functions_reach_other_processes(load, tmp_path):
    joblib = pytest.importorskip("joblib")
    (tmp_path / "beside.py").write_text("def root(u): return u**0.5")
    bounds = [
        load("lambda u: np.sqrt(u)"),
        load("root", "def root(u): return np.sqrt(u)"),
        load("lambda u: root(u)", "from beside import root"),
    ]
    job = partial(pacregistry.certify, risk=0.1, **AT)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        spawned = list(pool.map(job, bounds))
    for results in (spawned, joblib.Parallel(2)(joblib.delayed(job)(bound) for bound in bounds)):
        assert [result.value for result in results] == pytest.approx([0.1 + ROOT] * 3)
        assert [result.bound for result in results] == bounds
    assert pickle.loads(pickle.dumps(bounds)) == bounds


@pytest.mark.parametrize(
    ("function", "words"),
    [
        ("lambda u: 1 / 0", "ZeroDivisionError"),
        ("lambda u: sys.exit(0)", "SystemExit"),
        ("lambda u: 'a'", "ValueError"),
    ],
)
def test_a_function_that_fails_is_an_error(load, cli, function, words):
    with refused("function own failed", words):
        certified(load(function, "import sys"))
    assert words in cli("certify --plugin mine.py --bound mine --risk 0.1 --kl 3 -n 1000 --delta 0.05", 2).err


def test_what_a_plugin_prints_stays_out_of_the_results(load, cli):
    load("lambda u: print('working') or np.sqrt(u)", "print('loading')")
    line = "certify --plugin mine.py --bound mine --risk 0.1 --kl 3 -n 1000 --delta 0.05 --format json"
    printed = cli(line)
    assert json.loads(printed.out)["rows"][0]["mine"] == pytest.approx(0.1 + ROOT)
    assert {"loading", "working"} <= set(printed.err.split())
