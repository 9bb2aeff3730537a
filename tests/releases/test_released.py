"""What was released keeps working. Each folder here was written by pin.py at that release."""

import csv
import inspect
import io
import json
import pickle
import pkgutil
import runpy
import shutil
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import pacregistry
from releases import calls, models, surface

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/results.pickle"))
every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
pytestmark = pytest.mark.filterwarnings("ignore::pacregistry.PacRegistryWarning")

# Sentences and layout may be reworded. They must still be there.
WORDING = {"meaning", "explanation", "reason", "steps", "notes", "title", "footnote", "cells", "header"}
WORDING |= {"a1_reason", "a2_convex_reason", "a2_monotone_reason", "version", "latex", "text"}
WORDING |= {"reference", "caveat"}
# Twice the stated accuracy, since the two releases may err on opposite sides of each other.
ACCURACY = 2e-9
# A minimum is flat, so where it lies is known to about the square root of its accuracy.
FLAT = {"parameters", "log_weights", "weights", "risk", "divergence", "empirical_risk", "bound"}
FLAT |= {"sufficient_parameters"}
FLAT_ACCURACY = 1e-4
# These formulas are refuted, so since 0.3.0 they certify only with the changelog's upgrade step.
REFUTED = ("certify(kinked,", "certify(trusting,")


def upgraded(call):
    return (
        f"{call.removesuffix(')')}, assume=True)"
        if call.startswith(REFUTED) and "assume" not in call
        else call
    )


def stored(release, name):
    return json.loads((release / name).read_text("utf-8"))


def each_entry(name):
    cases = [(release, key) for release in RELEASES for key in stored(release, name)]
    return pytest.mark.parametrize(("release", "key"), cases, ids=lambda part: getattr(part, "name", part))


def name_of(bound):
    return bound if isinstance(bound, str) else bound.get("spec") or bound["name"]


def assert_holds(new, old, where, tolerance=ACCURACY, flat=False):
    """`new` holds all that `old` does. It may hold more."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{where} lost {key}"
            tuned = flat and key == "bound" and (old.get("parameters") or "posterior" in old)
            if key not in WORDING and not tuned:
                inner = FLAT_ACCURACY if flat and key in FLAT else tolerance
                assert_holds(new[key], value, f"{where}.{key}", inner, flat)
    elif isinstance(old, list):
        assert len(new) >= len(old) if where.endswith(("bounds", "rows")) else len(new) == len(old), where
        if where.endswith(("bounds", "list.rows")):
            # The catalogue has grown, and its bounds keep their order.
            new = [item for item in new if name_of(item) in map(name_of, old)]
            assert len(new) == len(old), where
        for index, pair in enumerate(zip(new, old, strict=False)):
            assert_holds(*pair, f"{where}[{index}]", tolerance, flat)
    elif isinstance(old, float):
        assert new == pytest.approx(old, rel=tolerance, abs=0, nan_ok=True), where
    elif isinstance(old, str) and where.endswith(".limits"):
        # `Audit.limits` has had another first phrase since 0.3.0.
        assert new == old.replace("No bite:", "Not tested on:"), where
    else:
        assert new == old, where


@every_release
def test_signatures(release):
    for name, old in stored(release, "signatures.json").items():
        if "adapters.torch" in name and not find_spec("torch"):
            continue
        item = pkgutil.resolve_name(name)
        if old is None:
            continue
        new = surface.signature(item)
        positional = [entry for entry in old if entry[1].startswith("POSITIONAL")]
        assert [entry[:2] for entry in new[: len(positional)]] == [entry[:2] for entry in positional], name
        defaults = {parameter: default for parameter, _, default in new}
        for parameter, _, default in old:
            assert parameter in defaults, name
            assert default is None or defaults.pop(parameter) == default, name
        required = {p for p, kind, default in new if default is None and not kind.startswith("VAR")}
        assert required <= {parameter for parameter, _, _ in old}, name


@every_release
def test_flags(release):
    today = surface.flags()
    for command, old in stored(release, "flags.json").items():
        assert old.keys() <= today[command].keys(), command
        assert all(old.get(flag) for flag, required in today[command].items() if required), command


@cache
def unpickled(release):
    return pickle.loads((release / "results.pickle").read_bytes())


@every_release
def test_pickles_open_whole(release):
    for call, old in stored(release, "results.json").items():
        result = unpickled(release)[call]
        assert_holds(surface.plain(result), old, call)
        assert repr(result)
        assert_holds(surface.plain(pickle.loads(pickle.dumps(result))), old, call)


class Names(pickle.Unpickler):
    """Records the classes and functions of ours that a pickle names."""

    def __init__(self, data):
        super().__init__(io.BytesIO(data))
        self.names = set()

    def find_class(self, module, name):
        if module.split(".")[0] == "pacregistry":
            self.names.add((module, name))
        return super().find_class(module, name)


@pytest.mark.parametrize("line", (RELEASES[1] / "pickled_names.txt").read_text("utf-8").splitlines())
def test_every_name_that_a_result_of_0_2_0_could_pickle_is_found(line):
    """The list is of every result that 0.2.0's tests built, which is more than the fixtures hold."""
    module, name = line.split()
    if ".adapters." in module:
        pytest.importorskip(module.split(".")[2])
    found = Names(b"").find_class(module, name)
    assert callable(found)
    assert pickle.loads(pickle.dumps(found)) is found


@pytest.mark.parametrize("name", surface.MODULES)
def test_public_classes_pickle_under_their_public_names(name):
    if ".adapters." in name:
        pytest.importorskip(name.split(".")[2])
    module = pkgutil.resolve_name(name)
    classes = filter(inspect.isclass, (getattr(module, member) for member in module.__all__))
    assert {item.__module__ for item in classes} <= set(surface.MODULES)


def test_new_pickles_name_no_internal_module():
    names = calls.namespace()
    results = [eval(upgraded(call), names) for call in stored(RELEASES[-1], "results.json")]
    results += [build() for library, build in models.BUILDERS.items() if find_spec(library)]
    unpickler = Names(pickle.dumps(results))
    unpickler.load()
    assert len(unpickler.names) > 50
    assert {module for module, _ in unpickler.names} <= {*surface.MODULES, "pacregistry.pickling"}


@every_release
def test_pickled_bounds_and_priors_still_compute(release):
    loaded, old = unpickled(release), stored(release, "results.json")
    names = calls.namespace() | {name: value for name, value in loaded.items() if name.isidentifier()}
    names["certify"] = lambda bound, *arguments, **keywords: pacregistry.certify(
        loaded.get(f"get({bound!r})", bound), *arguments, **keywords
    )
    for call in old:
        if call.startswith(("certify(", "certify_losses", "lower_limit")):
            expected = old[call]["value"] if call.startswith("certify") else old[call]
            result = eval(upgraded(call), names)
            assert_holds(surface.plain(getattr(result, "value", result)), expected, call)
    assert (
        loaded['objective("maurer", **S)'](0.1, kl=3)
        == pacregistry.certify("maurer", 0.1, kl=3, **calls.SETTING).value
    )


@every_release
def test_pickled_catalogue_bounds_equal_todays(release):
    bounds = {call: bound for call, bound in unpickled(release).items() if call.startswith("get(")}
    assert len(bounds) > 23
    assert [call for call, bound in bounds.items() if bound != eval(call, {"get": pacregistry.get})] == []


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
@pytest.mark.parametrize(
    "path",
    [path for library in models.USES for path in sorted(Path(__file__).parent.glob(f"*/{library}.pickle"))],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_pickled_models_still_compute(path):
    pytest.importorskip(path.stem)
    new = models.USES[path.stem](pickle.loads(path.read_bytes()))
    assert_holds(new, stored(path.parent, f"{path.stem}.json"), path.stem, models.ACCURACY)


@each_entry("results.json")
def test_calls_give_the_same_results(release, key):
    new, old = surface.plain(eval(upgraded(key), calls.namespace())), stored(release, "results.json")[key]
    if key.startswith("audit"):
        # The search may widen, and so find other cases. Its verdict stands.
        assert old.keys() <= new.keys()
        assert old["worst"].keys() <= new["worst"].keys()
        old = {"passed": old["passed"]}
    assert_holds(new, old, key, flat=True)


@each_entry("commands.json")
def test_tables_keep_their_keys_and_numbers(release, key, cli):
    line = stored(release, "commands.json")[key]
    for name in calls.FILES.keys() & set(line.split()):
        shutil.copy(release / name, name)
    new, old = json.loads(cli(f"{line} --format json").out), stored(release, f"{key}.json")
    if line.startswith("audit"):
        assert old["rows"][0].keys() <= new["rows"][0].keys()
        old["rows"] = [{"passed": old["rows"][0]["passed"]}]
    if line.startswith(("show", "derive")):
        # Each row is one fact, named by its first value, and new facts may stand between the old.
        known = [next(iter(row.values())) for row in old["rows"]]
        new["rows"] = [row for row in new["rows"] if next(iter(row.values())) in known]
    assert_holds(new, old, key, flat=True)
    old_header = next(csv.reader((release / f"{key}.csv").read_text("utf-8").splitlines()))
    new_header = next(csv.reader(cli(f"{line} --format csv").out.splitlines()))
    assert new_header[: len(old_header)] == old_header


@every_release
def test_saved_weights(release, cli):
    shutil.copy(release / "trees.csv", "trees.csv")
    cli(calls.SAVE_WEIGHTS)
    new, old = (
        np.genfromtxt(path, delimiter=",", names=True) for path in ("weights.csv", release / "weights.csv")
    )
    assert new.dtype.names == old.dtype.names
    assert new["maurer"] == pytest.approx(old["maurer"], rel=FLAT_ACCURACY)

    line = f"prior {release / 'weights.csv'} -n 500 --delta 0.05 --bound maurer --format json"
    [row] = json.loads(cli(f"{line} --risk-column risk --weight-column maurer").out)["rows"]
    prior = pacregistry.RiskPrior(old["risk"], old["maurer"])
    expected = pacregistry.optimal_posterior("maurer", prior, n=500, delta=0.05).value
    assert row["certificate"] == pytest.approx(expected, rel=ACCURACY)


@every_release
def test_the_plugin_template(release, cli, monkeypatch):
    folder = release / "pacregistry-pinned"
    assert "proved" in cli(f"check --plugin {folder / 'pacregistry_pinned.py'}").out
    monkeypatch.syspath_prepend(folder)
    test = runpy.run_path(folder / "test_pacregistry_pinned.py")["test_conformance"]
    cases = test.pytestmark[0].args[1]
    assert len(cases) >= 5
    for case in cases:
        test(*case.values)
