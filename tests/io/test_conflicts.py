"""A table that suggests too low a certificate is an error, which names the flag that resolves it."""

import io
import json

import numpy as np
import pytest
import xlsxwriter

from pacregistry import certify_table
from support import read, refused, runs

RECORDS = [{"risk": 0.1, "kl": 9, "n": 100}] * 2
PLAIN = [[0.1], [9], [100]]


def test_the_notes_cover_the_whole_file():
    content = "# a\n# delta = 0.01\nrisk,emp_error,kl,n,args.n_prior,lr\n0.1,0.2,9,100,0,0.1"
    notes = runs(content, risk_column="risk").notes
    assert notes[0] == "Read 1 row(s): risk from 'risk'; n from 'n'; kl from 'kl'; delta = 0.05 as given."
    assert (
        "Not read as an input: 'emp_error', 'args.n_prior', 'lr', delta = 0.01 outside the columns." in notes
    )
    assumed = (
        "the risk is exact, not a Monte Carlo estimate; there was one choice of prior; the loss is in [0, 1]"
    )
    assert f"Assumed: {assumed}." in notes
    stated = runs(content, risk_column="risk", mc_samples=9, mc_delta=0.01, choices=2, loss_range=(0, 1))
    assert "Assumed" not in " ".join(stated.notes)


@pytest.mark.parametrize("runs_key", [None, "runs"])
def test_a_list_that_is_not_read_is_mentioned(runs_key):
    document = {"config": {"priors": [0.01, 0.03]}} | ({runs_key: RECORDS} if runs_key else RECORDS[0])
    assert "'config.priors'" in " ".join(runs(json.dumps(document)).notes)


CONFLICTS = [
    ("total_kl", 50, "--kl-column 'total_kl'", {"kl_column": "kl"}),
    ("metrics/KL sum", 50, "the total KL", {"kl_column": "kl"}),
    ("n_prior", 50, "with -n", {"n_column": "n"}),
    ("config.prior.size", 50, "with -n", {"n": 100}),
    ("perc_prior", 0.5, "trained the prior", {"n_column": "n"}),
    ("num_samples", 50, "--mc-samples", {"risk_column": "risk"}),
    ("subsample", 50, "measure the risk on all n", {"risk_column": "risk"}),
    ("max_loss", 25, "--loss-range", {"loss_range": (0, 1)}),
    ("min_loss", -1, "--loss-range", {"loss_range": (0, 1)}),
    ("mc_runs", 50, "--mc-samples", {"mc_samples": 50, "mc_delta": 0.01}),
    ("n_posterior_samples", 50, "--mc-samples", {"mc_samples": 50, "mc_delta": 0.01}),
    ("param_mc_samples", 50, "--mc-samples", {"mc_samples": 50, "mc_delta": 0.01}),
    ("mc_samples.value", 50, "--mc-samples", {"mc_samples": 50, "mc_delta": 0.01}),
    ("params_n_priors", 50, "--choices-column", {"choices": 50}),
    ("dataset.n_bound", 50, "with -n", {"n_column": "n"}),
    ("loss_range", "[0 5]", "--loss-range", {"loss_range": (0, 1)}),
    ("numCandidates", 50, "--choices-column 'numCandidates'", {"choices": 50}),
]


@pytest.mark.parametrize(("name", "value", "words", "flag"), CONFLICTS)
def test_a_conflicting_column_is_an_error_until_its_quantity_has_a_flag(name, value, words, flag):
    content = f"risk,kl,n,{name}\n0.1,9,100,{value}"
    with refused(repr(name), words, f"--ignore-column {name!r}"):
        read(content)
    assert read(content, **flag) == read(content, ignore_column=name) == PLAIN


@pytest.mark.parametrize(("name", "value"), [case[:2] for case in CONFLICTS])
def test_errors_in_python_name_keywords(name, value):
    with refused(f"ignore_column={name!r}") as caught:
        certify_table({"risk": 0.1, "kl": 9, "n": 100, name: value}, delta=0.05)
    assert " -" not in str(caught.value)


@pytest.mark.parametrize(
    ("risk", "other", "value"),
    [
        ("risk", "loss_max", 1),
        ("risk", "min_val_loss", 1.3),
        ("error", "loss_max", 2.3),
        ("risk", "subsample", 0.8),
        ("risk", "subsample_for_bin", 200000),
        ("risk", "n_samples", 100),
        ("risk", "n_prior", 0),
        ("risk", "total_kl", 9),
        ("risk", "grid_size", 7),
        ("risk", "train_size", 0.8),
        ("risk", "tree_weight", 0.5),
        ("risk", "divergence", "kl"),
        ("risk", "error", "False"),
        ("risk", "accuracy", 0.9),
    ],
)
def test_other_columns_do_not_conflict(risk, other, value):
    assert read(f"{risk},kl,n,{other}\n0.1,9,100,{value}") == PLAIN


def test_a_log_whose_inputs_are_named_may_hold_any_other_columns():
    others = {f"config/setting_{i}": i for i in range(100)}
    others |= dict.fromkeys(
        ["total_kl", "n_prior", "num_samples", "subsample", "sample_size", "max_loss"], 50
    )
    others |= {"test/error": 0.3, "val/acc": 0.5, "n_test": 9, "accuracy": 0.2, "delta": 1.35, "kl/n": 5}
    content = json.dumps([{"stochastic_error": 0.1, "kl": 0.5, **others}])
    assert read(content, risk_column="stochastic_error", kl_column="kl", n=100) == [[0.1], [0.5], [100]]


@pytest.mark.parametrize(
    ("kls", "is_refused"),
    [([0.05], True), ([0.05, 1.3, 2.5], True), ([0, 2], False), ([0.3, 40, 150], False)],
)
def test_a_kl_that_may_be_per_example(kls, is_refused):
    content = "risk,kl,n\n" + "\n".join(f"0.1,{kl},100" for kl in kls)
    if is_refused:
        with refused("--kl-over-n-column 'kl'", "--kl-column 'kl'"):
            read(content)
    assert read(content, **({"kl_column": "kl"} if is_refused else {}))[1] == kls
    assert read(content, kl_over_n_column="kl")[1] == pytest.approx(np.multiply(kls, 100))


def test_a_given_n_may_be_less_than_the_files_and_not_more():
    [row] = runs("risk,kl,n\n0.1,9,100", n=40)
    assert (row["n (not used)"], row["n (used)"]) == ("100", 40)
    with refused("100 is less than -n 200", "--ignore-column 'n'"):
        read("risk,kl,n\n0.1,9,100", n=200)


def test_kl_over_n_is_not_multiplied_by_a_smaller_n_than_the_files():
    content = "risk,kl/n,n_train\n0.1,0.09,100"
    with refused("--scale kl=N", "--ignore-column 'n_train'"):
        read(content, n=40)
    assert read(content, n=100) == PLAIN
    assert read(content, n=40, kl_column="kl/n", scale={"kl": 100})[1:] == [[9], [40]]


@pytest.mark.parametrize(
    "content",
    [
        "# mc_samples=1000, seed=1\nrisk,kl,n\n0.1,9,100",
        '# {"lr": 0.1, "n_draws": 1000}\nrisk,kl,n\n0.1,9,100',
        "# train.py --n_draws 1000\nrisk,kl,n\n0.1,9,100",
        "risk,kl,n,,mc_samples,1000\n0.1,9,100,,,",
        '{"n_draws": 1000}\n{"risk": 0.1, "kl": 9, "n": 100}',
    ],
)
def test_draws_outside_the_runs(content):
    with refused("posterior draws"):
        read(content, skip_incomplete=True)
    assert read(content, skip_incomplete=True, mc_samples=1000, mc_delta=0.01) == PLAIN


def test_a_missing_column_lists_the_others_and_recommends_none():
    table = {"run": ["a"], "risk": [0.1], "final_bound_inverse_kl": [0.93], "complexity": [40]}
    with refused("kl_column=", "It has 'final_bound_inverse_kl' = 0.93, 'complexity' = 40.") as caught:
        certify_table(table, n=100, delta=0.05)
    assert str(caught.value).count("final_bound") == 1
    assert "--" not in str(caught.value)


@pytest.mark.parametrize(("names", "is_used"), [("test_error,n_test", True), ("val_error,n_test", False)])
def test_a_held_out_score_needs_the_size_of_its_own_set(names, is_used):
    content = f"risk,kl,n,{names}\n0.1,9,100,0.001,5000"
    assert ("held-out" in runs(content)[0]) == is_used
    assert "held-out" in runs(content, test_n=20)[0]


def test_one_percent_flag_for_two_scores():
    content = "error,kl,n,test_error,n_test\n10,9,100,{},50"
    assert read(content.format(12), percent=True) == PLAIN
    with refused("only one of 'error' and 'test_error'"):
        read(content.format(0.12), percent=True)


def test_bits_after_a_number_are_not_a_unit():
    assert read("risk,kl at 4 bits,n\n0.1,9,100", kl_column="2")[1] == [9]


def test_names_down_the_first_column():
    content = "metric,value\nrisk,0.1\nkl,9\nn,100"
    with refused("--transpose"):
        read(content)
    assert read(content, transpose=True) == [[0.1], [9], [100]]


def test_what_a_workbook_only_seems_to_hold():
    def book(change):
        made = xlsxwriter.Workbook(stream := io.BytesIO())
        sheet = made.add_worksheet("runs")
        sheet.write_row(0, 0, ["run", "risk", "kl", "n"])
        sheet.write_row(1, 0, ["a", 0.1, 1250, 100])
        change(made, sheet)
        made.close()
        return stream.getvalue()

    def shown(value, style):
        return book(lambda made, sheet: sheet.write("C2", value, made.add_format({"num_format": style})))

    with refused("column 'risk'", "array formula"):
        read(book(lambda made, sheet: sheet.write_array_formula("A2:C2", "{=E2:G2}")))
    with refused("1.25 k is not a number"):
        read(shown(1.25, '0.00"k"'))
    with refused("1250 in the format"):
        read(shown(1250, '[<1]0"%";0'))
    # A % that only pads, or that belongs to the section for 0 or for negative numbers, is not shown.
    for style in ('0.00,"k"', "0.0_%", "0.0*%", '0.0;-0.0;0"%"', "0.0;0%", '0.0" a;b";0"%"'):
        assert read(shown(1250, style))[1] == [1250]
    with refused("'n_mc'", "--mc-samples"):
        read(book(lambda made, sheet: made.add_worksheet().write_column(0, 0, ["n_mc", 100])), sheet="runs")


def test_single_numbers_in_an_npz_get_the_same_checks():
    stream = io.BytesIO()
    np.savez(stream, risk=[0.03, 0.05], kl=[400, 400], n=10000, n_prior=5000)
    with refused("'n_prior' may be"):
        read(stream.getvalue())
    assert read(stream.getvalue(), n=5000) == [[0.03, 0.05], [400, 400], [5000, 5000]]


@pytest.mark.parametrize("sizes", [range(100, 300, 100), [100, 200]])
def test_an_index_in_parquet_is_a_column(sizes):
    pandas = pytest.importorskip("pandas")
    pytest.importorskip("pyarrow")
    frame = pandas.DataFrame({"risk": 0.1, "kl": 9}, pandas.Index(sizes, name="n"))
    assert read(frame.to_parquet()) == [[0.1, 0.1], [9, 9], [100, 200]]


@pytest.mark.parametrize("name", ["subsample", "subsample_size"])
def test_a_code_length_beside_a_subsample(cli, tmp_path, name):
    (tmp_path / "runs.csv").write_text(f"risk,bits,n,{name}\n0.1,3000,50000,200")
    line = "certify runs.csv --bits-column bits --delta 0.05"
    assert "with --subsample" in cli(line, 2).err
    assert "with --subsample" in cli(f"{line} --subsample 900 --subsample-delta 0.01", 2).err
    assert not cli(f"{line} --subsample 200 --subsample-delta 0.01").err


COUNTS = ["1 500", "1\u202f500", "1'500", "1_500", "1,500", "1.5k", "1.5 K", "np.int64(1500)", "tensor(1500)"]


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize(
    "content",
    ["risk;kl;n;posterior_samples\n0.02;180;30000;{}", "# mc_samples = {}\nrisk;kl;n\n0.02;180;30000"],
    ids=["column", "comment"],
)
def test_unread_draws_are_refused_however_they_are_written(content, count):
    with refused("posterior draws", "--mc-samples"):
        read(content.format(count))
