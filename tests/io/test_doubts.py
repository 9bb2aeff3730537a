"""What is read plainly, but not in silence, and what only seems to be plain."""

import io
import json

import numpy as np
import pytest
import xlsxwriter

from pacregistry import PacRegistryWarning, certify_table
from pacregistry.io.columns import Columns
from pacregistry.io.options import FileOptions
from pacregistry.io.reader import parse_sheet
from pacregistry.io.runs import runs_from_table
from pacregistry.io.values import Values
from support import refused

RECORDS = [{"risk": 0.1, "kl": 9, "n": 100}] * 2


def runs(content, **keywords):
    options = FileOptions.of(keywords)
    sheet = parse_sheet("file", content.encode() if isinstance(content, str) else content, options)
    return runs_from_table(Values(Columns(sheet, options)), {"delta": 0.05})


def read(content, **keywords):
    values = runs(content, **keywords).values
    return [values[key].tolist() for key in ("risk", "kl", "n")]


def test_what_looks_like_an_input_is_mentioned():
    content = "# a\n# b\n# c\n# delta = 0.01\nrisk,emp_error,kl,n,args.n_prior,lr\n0.1,0.2,9,100,0,0.1"
    notes = " ".join(runs(content, risk_column="risk").notes)
    assert "named like an input: 'emp_error', 'args.n_prior'." in notes
    assert "outside the columns: delta = 0.01." in notes


@pytest.mark.parametrize("runs_key", [None, "runs"])
def test_a_list_that_looks_like_an_input_is_mentioned(runs_key):
    document = {"config": {"priors": [0.01, 0.03]}} | ({runs_key: RECORDS} if runs_key else RECORDS[0])
    assert "'config.priors'." in " ".join(runs(json.dumps(document)).notes)


@pytest.mark.parametrize(
    ("header", "flags", "words"),
    [
        ("risk,KL/N,n,x", {"kl_column": "KL/N"}, "--kl-over-n-column may be meant"),
        ("accuracy,kl,n,x", {"risk_column": "accuracy"}, "--accuracy-column may be meant"),
        ("risk,log_kl,n,x", {"kl_column": "log_kl"}, "not as its log"),
        ("risk,kl,mc_samples,mc_delta", {"n_column": "3", "mc_samples_column": "3"}, "If it is a confidence"),
    ],
)
def test_a_column_that_seems_to_hold_something_else(header, flags, words):
    with pytest.warns(PacRegistryWarning, match=words):
        assert words in " ".join(runs(f"{header}\n0.1,9,100,0.95", **flags).notes)


@pytest.mark.parametrize(
    ("header", "flags", "words", "settled"),
    [
        ("risk,kl,n,total_kl", {}, "larger than 'kl'", {"kl_column": "kl"}),
        ("risk,kl,n_train,n_prior", {}, "'n_prior' was not used", {"ignore_column": "n_prior"}),
        ("risk,kl,n,num_samples", {}, "posterior draws", {"n_column": "n"}),
        ("risk,mean_kl,n,x", {"kl_column": "mean_kl"}, "may be rescaled", {"scale": {"kl": 1}}),
        ("sampled_risk,kl,n,draws", {"risk_column": "1", "ignore_column": "draws"}, "read as exact", None),
    ],
)
def test_a_plain_reading_that_may_be_too_low(header, flags, words, settled):
    content = f"{header}\n0.1,9,100,50"
    with pytest.warns(PacRegistryWarning, match=words):
        assert read(content, **flags) == [[0.1], [9], [100]]
    if settled:
        assert words not in " ".join(runs(content, **flags, **settled).notes)


def test_many_doubtful_columns_get_one_warning():
    with pytest.warns(PacRegistryWarning) as caught:
        read("risk,kl,n," + ",".join(f"kl_layer{i}" for i in range(50)) + "\n0.1,3,500" + ",4" * 50)
    assert len(caught) == 1


def test_bits_after_a_number_are_no_unit():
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
    assert read(shown(1250, '0.00,"k"'))[1] == [1250]
    with refused("--mc-samples 100"):
        read(book(lambda made, sheet: made.add_worksheet().write_column(0, 0, ["n_mc", 100])), sheet="runs")


def test_single_numbers_in_an_npz_get_the_same_checks():
    stream = io.BytesIO()
    np.savez(stream, risk=[0.03, 0.05], kl=[400, 400], n=10000, n_prior=5000)
    with pytest.warns(PacRegistryWarning, match="'n_prior' was not used"):
        assert read(stream.getvalue()) == [[0.03, 0.05], [400, 400], [10000, 10000]]


@pytest.mark.parametrize("sizes", [range(100, 300, 100), [100, 200]])
def test_an_index_in_parquet_is_a_column(sizes):
    pandas = pytest.importorskip("pandas")
    pytest.importorskip("pyarrow")
    frame = pandas.DataFrame({"risk": 0.1, "kl": 9}, pandas.Index(sizes, name="n"))
    assert read(frame.to_parquet()) == [[0.1, 0.1], [9, 9], [100, 200]]


def test_draws_under_another_name():
    with refused("'mc_runs' seems to be"):
        read("risk,kl,n,mc_runs\n0.1,9,1000,200")


@pytest.mark.parametrize("name", ["subsample", "subsample_size"])
def test_a_subsample_is_paid_for_or_questioned(cli, tmp_path, name):
    with pytest.warns(PacRegistryWarning, match="only so many examples"):
        read(f"risk,kl,n,{name}\n0.1,9,1000,200")
    (tmp_path / "runs.csv").write_text(f"risk,bits,n,{name}\n0.1,3000,50000,200")
    line = "certify runs.csv --bits-column bits --delta 0.05"
    assert "Pay for that with --subsample" in cli(line, 2).err
    assert "disagrees with --subsample" in cli(f"{line} --subsample 900 --subsample-delta 0.01", 2).err
    assert not cli(f"{line} --subsample 200 --subsample-delta 0.01").err


def test_a_largest_loss_beyond_the_range():
    with pytest.warns(PacRegistryWarning, match="pass --loss-range"):
        read("risk,kl,n,loss_max\n0.6,40,2000,25")


@pytest.mark.parametrize(
    ("risk", "other", "value"),
    [
        ("risk", "loss_max", 1),
        ("risk", "min_val_loss", 1.3),
        ("error", "loss_max", 2.3),
        ("risk", "subsample", 0.8),
        ("risk", "subsample_for_bin", 200000),
    ],
)
def test_settings_of_the_training_raise_no_doubt(risk, other, value):
    assert read(f"{risk},kl,n,{other}\n0.6,40,2000,{value}") == [[0.6], [40], [2000]]


COUNTS = ["1 500", "1\u202f500", "1'500", "1_500", "1,500", "1.5k", "1.5 K", "np.int64(1500)", "tensor(1500)"]


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize(
    "content",
    ["risk;kl;n;posterior_samples\n0.02;180;30000;{}", "# mc_samples = {}\nrisk;kl;n\n0.02;180;30000"],
    ids=["column", "comment"],
)
def test_unread_draws_are_asked_about_however_they_are_written(tmp_path, content, count):
    (path := tmp_path / "runs.csv").write_text(content.format(count), "utf-8")
    with refused("posterior draws", "--mc-samples"):
        certify_table(path, "maurer", delta=0.05)
