"""Each file in tests/data/files gives its right value, or a message with the flag that does."""

import json
import math
import shutil

import pytest

from losses_votes import exact
from support import DATA

TWO_RUNS = [0.12101343, 0.22858166]
SAMPLED = float(exact.klinv(0.02, math.log(2 / 0.01) / 100))  # The Monte Carlo step, on 100 draws.


def maurer(risk, kl, n):
    return float(exact.klinv(risk, (kl + math.log(2 * math.sqrt(n) / 0.05)) / n))


@pytest.fixture
def run(cli, tmp_path):
    shutil.copytree(DATA / "files", tmp_path, dirs_exist_ok=True)

    def run(line, status=0):
        delta = "" if "delta_" in line or line.endswith("confidence.csv") else "--delta 0.05"
        bound = "vote-first-order" if line.startswith("vote") else "maurer"
        return cli(f"{line} {delta} --bound {bound} --format json", status)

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
        ("certify unit_in_header.csv", "--scale kl=", "--scale kl=1000", [0.10685375]),
        ("certify unit_in_header.csv --kl-column 'kl (1000)'", "--scale", "--scale kl=1e3", [0.10685375]),
        ("certify sampled_risk.csv", "--mc-delta", "--mc-delta 0.01", [0.25267984]),
        (
            "certify certificate_taken_as_risk.csv -n 5000",
            "'emp' = 0.1",
            "--risk-column emp",
            [0.12101343],
        ),
        ("certify sparse_rows.csv -n 5000", "--skip-incomplete", "--skip-incomplete", TWO_RUNS),
        (
            "certify prefixed_name.csv -n 5000",
            "'SNN_Train_Error' = 0.1",
            "--risk-column 2",
            [0.12101343],
        ),
        (
            "certify wide.csv -n 5000 --risk-column gibbs_fit",
            "'total_kl' = 3",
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
        ("prior prior_with_n_and_choices.csv -n 100000", "100 is less than -n"),
        ("certify history_beside_result.json --sheet history", "'risk' is one value for 2 rows"),
        ("certify runs_missing_as_minus_one.csv", "row 3, column 'risk'"),
    ],
)
def test_refused(run, line, words):
    assert words in run(line, 2).err


NAMED = "-n 30000 --kl-column {} --risk-column {}".format


@pytest.mark.parametrize(
    ("line", "right"),
    [
        ("certify padded_percent.xlsx", maurer(0.1, 5, 1000)),
        (f"certify log_ray.csv {NAMED('kl', 'train_error')}", maurer(0.02, 100, 30000)),
        (f"certify log_mlflow.csv {NAMED('metrics.kl', 'metrics.train_error')}", maurer(0.02, 100, 30000)),
        (f"certify train_size.csv {NAMED('kl', 'err')}", maurer(0.02, 100, 30000)),
        (f"certify divergence_word.csv {NAMED('kl', 'err')}", maurer(0.02, 100, 30000)),
        ("certify log_wandb.csv", maurer(0.02, 100, 30000)),
        ("certify space_empty_last_cell.csv", maurer(0.05, 40, 5000)),
        ("certify grid_table.txt", maurer(0.05, 40, 5000)),
        ("certify delta_as_fraction.csv", maurer(0.05, 40, 5000)),
        ("certify colour.csv", maurer(0.042, 310.5, 20000)),
        ("vote vote_nbsp.csv", 2 * maurer(10 / 120, 0, 40)),
    ],
)
def test_ordinary_files_are_read_without_a_word(run, line, right):
    printed = run(line)
    assert (values(printed)[0], printed.err) == (pytest.approx(right, rel=1e-8), "")


OPTIMAL = 0.748  # Of vote_ok.csv, which the other files of votes are made from.


@pytest.mark.parametrize(
    ("line", "flags", "right"),
    [
        ("certify kl_over_n.csv", "--kl-over-n-column 'kl'", maurer(0.02, 1500, 30000)),
        ("certify kl_over_n_mixed.csv", "--kl-over-n-column 'kl'", maurer(0.02, 1500, 30000)),
        ("certify kl_is_per_example.csv -n 50000", "--kl-column 'KL'", maurer(0.3, 0.08, 50000)),
        ("certify total_kl.csv", "--kl-column 'total_kl'", maurer(0.02, 1500, 30000)),
        ("certify n_prior.csv", "-n 18000", maurer(0.02, 100, 18000)),
        ("certify prior_ratio.csv", "-n 18000", maurer(0.02, 100, 18000)),
        ("certify num_samples.csv", "--mc-samples 100 --mc-delta 0.01", maurer(SAMPLED, 100, 30000)),
        ("certify stochastic_error.csv", "--mc-samples 100 --mc-delta 0.01", maurer(SAMPLED, 100, 30000)),
        ("certify subsample.csv", "--ignore-column 'subsample'", maurer(0.02, 100, 30000)),
        ("certify loss_max.csv", "--loss-range 0 25", 25 * maurer(0.6 / 25, 40, 2000)),
        ("certify confidence.csv", "--delta 0.05", maurer(0.02, 2, 300)),
        ("prior prior_part_mass.csv -n 1000", "--partial", 0.1805),
        ("prior tree_weight.csv -n 1000", "--weight-column 'tree_weight'", 0.1805),
        ("vote vote_gold.csv --optimal", "--ignore-column 'gold'", OPTIMAL),
        ("vote vote_remarks.csv", "--ignore-column 'Remarks'", 2 * maurer(10 / 120, 0, 40)),
    ],
)
def test_the_error_names_the_flag_that_gives_the_right_value(run, line, flags, right):
    words = flags if "column" in flags else flags.split()[0]
    assert words in run(line, 2).err
    printed = run(f"{line} {flags}" if "delta 0.05" not in flags else f"{line} ")
    digits = 1e-3 if right in (0.1805, OPTIMAL) else 1e-8
    assert (values(printed)[0], printed.err) == (pytest.approx(right, rel=digits), "")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("prior std_row.csv -n 1000", "row 5 is labelled 'SD'"),
        ("vote vote_inverted_mask.npz", "wrong way round"),
        ("vote vote_na.csv", "--missing abstained"),
        ("certify suggests_certificate_as_kl.csv -n 5000", "It has 'final_bound_inverse_kl' = 0.93."),
    ],
)
def test_files_that_would_give_too_low_a_number(run, line, words):
    assert words in run(line, 2).err


def test_an_abstention_counts_as_an_error(run):
    assert values(run("vote vote_na.csv --optimal --missing abstained")) == pytest.approx([OPTIMAL], rel=1e-3)


def test_left_out_rows_are_named(run):
    assert "2 incomplete row(s): 2, 4." in run("certify sparse_rows.csv -n 5000 --skip-incomplete").out


@pytest.mark.parametrize("name", ["runs_nested.jsonl", "runs_pandas_tensors.csv", "runs_spreadsheet.csv"])
def test_the_same_runs_in_other_forms(run, name):
    assert values(run(f"certify {name}")) == pytest.approx(values(run("certify runs_clean.csv")), rel=1e-14)
