"""Each file in tests/data/files gives its right value, or a message with the flag that does."""

import json
import shutil

import pytest

from support import DATA

SETTING = "--bound maurer --format json"
TWO_RUNS = [0.12101343, 0.22858166]


@pytest.fixture
def run(cli, tmp_path):
    shutil.copytree(DATA / "files", tmp_path, dirs_exist_ok=True)

    def run(line, status=0):
        delta = "" if "delta_in_percent" in line else "--delta 0.05"
        return cli(f"{line} {delta} {SETTING}", status)

    return run


def values(printed):
    return [row.get("maurer", row.get("certificate")) for row in json.loads(printed.out)["rows"]]


@pytest.mark.parametrize(
    ("line", "right", "note"),
    [
        ("certify history_beside_result.json", [0.38438043], "'history' were not read"),
        ("certify config_beside_runs.json", [0.34261417], "choices from 'config.choices'"),
        ("certify percent_in_name.csv --risk-column 'error at 50% sparsity'", [0.16180131], ""),
        ("certify delta_in_percent.csv", [0.054780033], "as a percentage"),
        ("certify literal_percent.xlsx", [0.04808279], ""),
        ("certify space_with_quoted_commas.csv -n 5000", TWO_RUNS, ""),
        ("certify space_with_quoted_commas.csv -n 5000 --delimiter space", TWO_RUNS, ""),
        ("certify savetxt.txt", TWO_RUNS[:1] * 20, ""),
        ("certify split_fraction.json", TWO_RUNS[:1], "'config.validation_size'"),
        ("certify kl_rounding_negative.csv -n 5000", [0.11775866, TWO_RUNS[1]], "read as 0"),
        ("certify kl_is_per_example.csv -n 50000 --kl-over-n-column KL", [0.49735642], ""),
        ("prior tiny_weight.json -n 100000", [0.1458133], ""),
        ("prior prior_with_n_and_choices.csv -n 100", [0.29638462], "choices from"),
        ("prior prior_with_n_and_choices.csv", [0.29638462], "n from"),
    ],
)
def test_read_without_asking(run, line, right, note):
    printed = run(line)
    assert values(printed) == pytest.approx(right, rel=1e-7)
    assert note in " ".join(json.loads(printed.out)["notes"])


@pytest.mark.parametrize(
    ("line", "words", "flags", "right"),
    [
        ("certify thousands_or_decimal.csv", "--decimal ,", "--decimal ,", [0.10685375]),
        ("certify unit_in_header.csv", "--scale kl=1000", "--scale kl=1000", [0.10685375]),
        ("certify unit_in_header.csv --kl-column 'kl (1000)'", "--scale", "--scale kl=1e3", [0.10685375]),
        ("certify sampled_risk.csv", "--mc-delta", "--mc-delta 0.01", [0.25267984]),
        (
            "certify certificate_taken_as_risk.csv -n 5000",
            "mean --risk-column 'emp'?",
            "--risk-column emp",
            [0.12101343],
        ),
        ("certify sparse_rows.csv -n 5000", "--skip-incomplete", "--skip-incomplete", TWO_RUNS),
        (
            "certify prefixed_name.csv -n 5000",
            "--risk-column 'SNN_Train_Error'",
            "--risk-column 2",
            [0.12101343],
        ),
        (
            "certify wide.csv -n 5000 --risk-column gibbs_fit",
            "--kl-column 'total_kl'",
            "--kl-column total_kl",
            [0.12101343],
        ),
        (
            "prior decimal_comma_column.csv -n 1000 --no-header --risk-column 1",
            "--decimal ,",
            "--decimal ,",
            [0.14285062],
        ),
        ("prior examples_by_predictors.csv --losses -n 200", "--transpose", "--transpose", [0.20078497]),
    ],
)
def test_asked_and_settled(run, line, words, flags, right):
    assert words in run(line, 2).err
    assert values(run(f"{line} {flags}")) == pytest.approx(right, rel=1e-7)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("certify formula_placeholder.xlsx", "row 2, column 'risk': =A2/B2 is a formula"),
        ("prior formula_uncached.xlsx -n 200", "row 3, column 'error': =1/2 is a formula"),
        ("prior formula_uncached.xlsx -n 200 --skip-incomplete", "is a formula"),
        ("prior two_arrays.npy -n 200", "after its first array"),
        ("prior mixed_percent_weights.csv -n 1000", "row 2, column 'weight': 0.5 has no % sign"),
        ("prior prior_with_n_and_choices.csv -n 100000", "100 disagrees with -n"),
        ("certify history_beside_result.json --sheet history", "one 'risk' beside 2 rows"),
        ("certify runs_missing_as_minus_one.csv", "row 3, column 'risk'"),
    ],
)
def test_refused(run, line, words):
    assert words in run(line, 2).err


def test_a_kl_that_may_be_per_example_is_pointed_out(run):
    line = "certify kl_is_per_example.csv -n 50000"
    printed = run(line)
    assert "--kl-over-n-column 'KL'" in printed.out
    assert "--kl-over-n-column 'KL'" in printed.err
    assert "--kl-over-n-column" not in "".join(run(f"{line} --kl-column KL"))


def test_left_out_rows_are_named(run):
    assert "2 incomplete row(s): 2, 4." in run("certify sparse_rows.csv -n 5000 --skip-incomplete").out


@pytest.mark.parametrize("name", ["runs_nested.jsonl", "runs_pandas_tensors.csv", "runs_spreadsheet.csv"])
def test_the_same_runs_in_other_forms(run, name):
    assert values(run(f"certify {name}")) == pytest.approx(values(run("certify runs_clean.csv")), rel=1e-14)


def test_a_code_length_is_offered_where_there_is_no_kl(cli, tmp_path):
    (tmp_path / "coded.csv").write_text("risk,bits,n\n0.1,500,10000\n")
    assert "--bits-column 'bits'?" in cli("certify coded.csv --delta 0.05", 2).err
