"""Weights are paired with the predictor that they name, and no other column is read as data."""

import json

import numpy as np
import pytest
from scipy.special import rel_entr

from losses_votes import exact
from pacregistry import Categorical, RiskPrior, certify_losses, certify_vote
from support import refused

pd = pytest.importorskip("pandas")
pytest.importorskip("pyarrow")

N, NAMES = 100, ["good", "fair", "bad"]
RISKS, POSTERIOR, PRIOR = np.array([0.02, 0.1, 0.3]), np.array([0.1, 0.2, 0.7]), np.array([0.9, 0.09, 0.01])
LOSSES = pd.DataFrame(np.arange(N) < N * RISKS[:, None], NAMES).astype(int).add_prefix("x")
VOTES = LOSSES.T.reset_index(drop=True).assign(label=0)
BOTH = pd.DataFrame({"posterior": POSTERIOR, "prior": PRIOR}, NAMES).iloc[[2, 0, 1]]
WEIGHTS = BOTH["posterior"]


def maurer(prior=1 / 3, posterior=POSTERIOR):
    risk = posterior @ RISKS
    budget = (rel_entr(posterior, prior).sum() + np.log(2 * np.sqrt(N) / 0.05)) / N
    return pytest.approx(float(exact.klinv(risk, budget)), rel=1e-9)


def certified(cli, line):
    bound = "vote-first-order" if line.startswith("vote") else "maurer"
    table = json.loads(cli(f"{line} --bound {bound} --delta 0.05 --format json").out)
    return table["rows"][0]["certificate"] / (2 if line.startswith("vote") else 1)


WRITERS = {
    "csv": lambda table, path: table.to_csv(path),
    "parquet": lambda table, path: pd.DataFrame(table).to_parquet(path),
    "named index": lambda table, path: pd.DataFrame(table).rename_axis("run").to_parquet(path),
    "json": lambda table, path: table.to_json(path),
    "split": lambda table, path: table.to_json(path, orient="split"),
    "table": lambda table, path: table.to_json(path, orient="table"),
    "records": lambda table, path: table.rename_axis("run").reset_index().to_json(path, orient="records"),
    "names last": lambda table, path: pd.DataFrame(table).assign(run=table.index).to_csv(path, index=False),
    "numbered": lambda table, path: table.rename_axis("model").reset_index().to_csv(path),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_weights_are_paired_by_name_in_every_format(cli, write):
    LOSSES.to_csv("l.csv")
    VOTES.to_csv("v.csv")
    write(WEIGHTS, "w")
    write(BOTH, "both")
    for line in ("losses l.csv", "vote v.csv"):
        assert certified(cli, f"{line} --weights w") == maurer()
        assert certified(cli, f"{line} --weights both") == maurer(PRIOR)
        assert certified(cli, f"{line} --prior both") == maurer(PRIOR)


@pytest.mark.parametrize("writer", ["csv", "parquet", "named index", "json", "split", "table", "numbered"])
def test_a_matrix_keeps_its_names_in_every_format(cli, writer):
    WRITERS[writer](LOSSES, "l")
    WEIGHTS.to_csv("w.csv")
    assert certified(cli, "losses l --weights w.csv") == maurer()


@pytest.mark.parametrize("writer", ["csv", "parquet", "json", "split"])
def test_row_numbers_are_names_and_no_data(cli, writer):
    numbers = dict(zip(NAMES, range(3), strict=True))
    WRITERS[writer](LOSSES.rename(index=numbers).set_axis(range(N), axis=1).iloc[::-1], "l")
    WRITERS[writer](WEIGHTS.rename(index=numbers), "w")
    assert certified(cli, "losses l --header --weights w") == maurer()
    WRITERS[writer](VOTES.sample(frac=1, random_state=0), "v")
    assert certified(cli, "vote v") == maurer(posterior=np.full(3, 1 / 3))


def test_weights_in_one_row_under_their_names(cli):
    LOSSES.to_csv("l.csv")
    WEIGHTS.to_frame().T.to_csv("w.csv", index=False)
    assert certified(cli, "losses l.csv --weights w.csv") == maurer()


def test_one_file_for_both_flags_leaves_nothing_unused(cli):
    LOSSES.to_csv("l.csv")
    BOTH.to_csv("w.csv")
    assert "Not read" not in cli("losses l.csv --weights w.csv --prior w.csv --delta 0.05").out


def test_the_weights_that_prior_saves_bring_their_prior(cli):
    LOSSES.assign(prior=PRIOR).to_csv("with.csv")
    LOSSES.to_csv("without.csv")
    best = certified(cli, "prior with.csv --losses --save-weights w.csv")
    assert certified(cli, "losses without.csv --weights w.csv") == maurer(
        PRIOR, pd.read_csv("w.csv")["maurer"]
    )
    assert best == maurer(PRIOR, pd.read_csv("w.csv")["maurer"])
    said = " ".join(cli("losses without.csv --weights w.csv --kl 9 --delta 0.05").out.split())
    assert "w.csv: Not read as an input: 'risk', 'prior'." in said


def test_two_orders_beside_a_matrix_with_no_names(cli):
    np.save("l.npy", LOSSES)
    WEIGHTS.to_csv("w.csv")
    BOTH["prior"].iloc[::-1].to_csv("p.csv")
    assert "same order" in cli("losses l.npy --weights w.csv --prior p.csv --delta 0.05", 2).err

    given = {"weights": WEIGHTS, "prior": BOTH["prior"].iloc[::-1], "delta": 0.05}
    with refused("weights and prior have different indexes"):
        certify_losses("maurer", LOSSES.to_numpy(), **given)
    with refused("weights and prior have different indexes"):
        certify_vote("vote-tandem", LOSSES.to_numpy(), [0] * N, **given)
    rows = [VOTES["good"], VOTES["bad"]]
    with refused(r"losses[0] and losses[1] have different indexes"):
        certify_losses("maurer", [rows[0], rows[1][::-1]], delta=0.05)
    with refused(r"predictions[0] and labels have different indexes"):
        certify_vote("vote-tandem", rows, VOTES["label"][::-1], delta=0.05)


def test_a_categorical_keeps_its_labels():
    given = {"weights": Categorical(WEIGHTS), "prior": Categorical(BOTH["prior"][::-1]), "delta": 0.05}
    assert certify_losses("maurer", LOSSES, **given).value == maurer(PRIOR)
    assert certify_vote("vote-first-order", LOSSES, [0] * N, **given).value / 2 == maurer(PRIOR)


@pytest.mark.parametrize("name", ["y_true", "target", "is_train", "isTest", "val_mask", "fold", "correct"])
@pytest.mark.parametrize(
    "line", ["losses l.csv --transpose", "prior l.csv --losses --transpose", "vote v.csv"]
)
def test_a_column_about_the_examples_is_no_predictor(cli, line, name):
    LOSSES.T.assign(**{name: 0}).to_csv("l.csv")
    VOTES.assign(**{name: 0}).to_csv("v.csv")
    assert repr(name) in cli(f"{line} --delta 0.05", 2).err
    if not line.startswith("prior"):
        assert certified(cli, f"{line} --ignore-column {name}") == maurer(posterior=np.full(3, 1 / 3))


def test_a_column_that_is_named_unlike_the_rest_needs_a_flag(cli):
    VOTES.set_axis(["tree_1", "tree_2", "tree_3", "label"], axis=1).assign(forest=1).to_csv("v.csv")
    assert "'forest' would be read as a voter" in cli("vote v.csv --delta 0.05", 2).err
    assert certified(cli, "vote v.csv --ignore-column forest") == maurer(posterior=np.full(3, 1 / 3))
    assert "4 voters" in cli("vote v.csv --delta 0.05 --keep-column forest").out


def test_a_copy_of_the_labels_under_any_name(cli):
    votes = VOTES.assign(worse=VOTES["bad"], oracle=0)
    votes.to_csv("v.csv")
    assert "'oracle' never errs" in cli("vote v.csv --delta 0.05", 2).err
    assert "5 voters" in cli("vote v.csv --delta 0.05 --keep-column oracle").out
    with refused("'oracle' in predictions never errs"):
        certify_vote("vote-tandem", votes.drop(columns="label").T, votes["label"], delta=0.05)


@pytest.mark.parametrize(
    "line", ["vote v.csv", "losses l.csv --transpose", "prior l.csv --losses --transpose"]
)
def test_a_table_that_was_stacked_with_its_index(cli, line):
    pd.concat([VOTES] * 10).to_csv("v.csv")
    pd.concat([VOTES[NAMES]] * 10).to_csv("l.csv")
    assert "names 10 examples" in cli(f"{line} --delta 0.05", 2).err
    cli(f"{line} --delta 0.05 --ignore-column 'column 1'")
    with refused("names 10 examples"):
        certify_losses("maurer", pd.concat([LOSSES] * 10, axis=1), delta=0.05)


def test_a_shuffled_index_beside_labels_with_none(cli):
    VOTES[NAMES].sample(frac=1, random_state=0).to_csv("p.csv")
    VOTES["label"].to_csv("y.csv", index=False)
    assert "--ignore-column 'column 1'" in cli("vote p.csv --labels y.csv --delta 0.05", 2).err
    assert certified(cli, "vote p.csv --labels y.csv --ignore-column 1") == maurer(
        posterior=np.full(3, 1 / 3)
    )


@pytest.mark.parametrize(
    "classes", [["tabby cat", "big dog"], ["class 0", "class 1"], ["cat", "big dog"], ["a|b", "c"]]
)
def test_classes_with_spaces_in_a_file_of_labels(cli, classes):
    labels = np.arange(N) % 2
    (VOTES[NAMES] ^ labels[:, None]).map(classes.__getitem__).to_csv("p.csv", index=False)
    pd.Series(np.array(classes)[labels], name="label").to_csv("y.csv", index=False)
    assert certified(cli, "vote p.csv --labels y.csv") == maurer(posterior=np.full(3, 1 / 3))


@pytest.mark.parametrize("names", [NAMES[:2], [0, 1]])
def test_a_long_table_would_inflate_n(cli, names):
    pd.DataFrame({"model": np.repeat(names, N), "loss": LOSSES.iloc[:2].to_numpy().ravel()}).to_csv("l.csv")
    assert "needs pivoting" in cli("losses l.csv --transpose --delta 0.05", 2).err


def test_tree_may_be_a_predictor(cli):
    LOSSES.T.set_axis(["tree", "svm", "knn"], axis=1).to_csv("l.csv")
    assert certified(cli, "losses l.csv --transpose") == maurer(posterior=np.full(3, 1 / 3))


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("val_mask", np.arange(N) % 2),
        ("prior_idx", [3, 4]),
        ("q", POSTERIOR),
        ("n_draws", 3),
        ("q", [0, 0, 1]),
        ("log_q", np.log(POSTERIOR)),
        ("used", np.arange(N) > 5),
        ("n_prior", 50),
    ],
)
def test_an_array_that_may_matter_is_not_passed_over(cli, name, array):
    np.savez("v.npz", predictions=LOSSES, labels=[0] * N, seed=1, **{name: array})
    assert f"--ignore-column {name!r}" in cli("vote v.npz --delta 0.05", 2).err


@pytest.mark.parametrize("column", ["good", "label"])
@pytest.mark.parametrize("slip", ["Cat", "cat.", "\uff43at"])
def test_a_class_that_is_spelt_in_two_ways(cli, column, slip):
    votes = VOTES.replace({0: "cat", 1: "dog"})
    votes.loc[N - 1, column] = slip
    votes.to_csv("v.csv")
    assert "seem to be one class" in cli("vote v.csv --delta 0.05", 2).err


def test_one_more_voter_than_examples(cli):
    """With its header, the file of labels has a row for each voter."""
    pd.DataFrame(np.arange(N)[:, None] < np.full(N + 1, 10)).astype(int).add_prefix("t").to_csv(
        "p.csv", index=False
    )
    pd.Series([0] * N).to_csv("y.csv", index=False)
    assert certified(cli, "vote p.csv --labels y.csv") == maurer(np.array([0, 1, 0]), np.array([0, 1, 0]))


def test_remarks_beside_weights_are_no_names(cli):
    LOSSES.to_csv("l.csv")
    pd.DataFrame({"weight": POSTERIOR, "remark": ["ok", "ok", "new"]}).to_csv("w.csv", index=False)
    assert certified(cli, "losses l.csv --weights w.csv") == maurer()


def test_a_sheet_of_remarks_beside_a_matrix(cli):
    with pd.ExcelWriter("l.xlsx") as book:
        pd.DataFrame({"Exported on Monday": ["by train.py"]}).to_excel(
            book, sheet_name="Read me", index=False
        )
        LOSSES.to_excel(book)
    assert certified(cli, "losses l.xlsx") == maurer(posterior=np.full(3, 1 / 3))


def test_a_voter_that_may_have_abstained(cli):
    VOTES.assign(bad=VOTES["bad"].where(VOTES["bad"] == 0)).to_csv("v.csv")
    assert "--missing abstained" in cli("vote v.csv --delta 0.05", 2).err
    assert certified(cli, "vote v.csv --missing abstained") == maurer(posterior=np.full(3, 1 / 3))


MASK = pd.DataFrame(np.arange(N)[:, None] % [2, 3, 5] > 0, columns=NAMES)


@pytest.mark.parametrize("writer", ["csv", "parquet", "split"])
def test_a_mask_or_labels_in_another_order(cli, writer):
    WRITERS[writer](VOTES.iloc[::-1], "v")
    WRITERS[writer](VOTES[NAMES].iloc[::-1], "p")
    WRITERS[writer](MASK, "m")
    WRITERS[writer](VOTES[["label"]], "y")
    for line in ("v --mask m", "p --labels y"):
        assert "Put both in the same order" in cli(f"vote {line} --delta 0.05", 2).err
    VOTES.to_csv("bare.csv", index=False)
    WRITERS[writer](MASK.iloc[::-1], "m")
    assert "numbers are shuffled" in cli("vote bare.csv --mask m --delta 0.05", 2).err


def test_a_mask_whose_names_show_another_order(cli):
    VOTES.rename(index="im{}".format).rename_axis("image_id").to_csv("v.csv")
    MASK.rename(index="im{}".format).rename_axis("image_id").iloc[::-1].to_csv("rows.csv")
    MASK[NAMES[::-1]].add_prefix("oob_").to_csv("columns.csv", index=False)
    for flags in ("rows.csv", "rows.csv --ignore-column image_id", "columns.csv"):
        assert "Put both in the same order" in cli(f"vote v.csv --mask {flags} --delta 0.05", 2).err


def test_weights_with_a_default_index_beside_sorted_rows(cli):
    LOSSES.reset_index(drop=True).iloc[::-1].to_parquet("l.parquet")
    pd.DataFrame({"weight": POSTERIOR}).to_parquet("w.parquet")
    assert certified(cli, "losses l.parquet --weights w.parquet") == maurer()


def test_a_split_beside_the_labels(cli):
    VOTES[NAMES].to_csv("p.csv")
    VOTES[["label"]].assign(is_train=np.arange(N) % 2).to_csv("y.csv")
    assert "'is_train' may say" in cli("vote p.csv --labels y.csv --delta 0.05", 2).err


@pytest.mark.parametrize(("name", "voters"), [("classifier", [0, 1]), ("algorithm", [7, 8])])
def test_a_long_table_of_votes(cli, name, voters):
    pd.DataFrame({name: np.repeat(voters, N), "y_pred": 0, "y_true": [0, 1] * N}).to_csv("v.csv")
    assert "needs pivoting" in cli("vote v.csv --delta 0.05", 2).err


def test_examples_in_the_rows_are_not_taken_for_predictors(cli):
    upright = LOSSES.T.reset_index(drop=True)
    upright.rename_axis("example_id").to_csv("rows.csv")
    upright.set_axis(range(3), axis=1).add_prefix("model_").to_csv("columns.csv")
    for name in ("rows.csv", "columns.csv"):
        assert "Pass --transpose" in cli(f"prior {name} --losses --delta 0.05", 2).err
    upright.to_csv("plain.csv")
    assert "pass -n 3" in cli("prior plain.csv --losses --delta 0.05", 2).err
    cli("prior plain.csv --losses --delta 0.05 -n 3")
    with refused("a column for each predictor", "Transpose"):
        RiskPrior.from_losses(pd.read_csv("columns.csv", index_col=0))


def test_strays_in_a_dataframe_are_refused():
    with refused("'label' in predictions would be read as a predictor"):
        certify_vote("vote-tandem", VOTES.T, VOTES["label"], delta=0.05)
    with refused("'min' in losses would be read as a predictor"):
        certify_losses("maurer", LOSSES.rename({"good": "min"}), delta=0.05)
    with refused("'prior' in losses would be read as an example", "numpy.asarray(losses)"):
        certify_losses("maurer", LOSSES.assign(prior=PRIOR), delta=0.05)
    assert (
        certify_losses("maurer", LOSSES.assign(prior=PRIOR).to_numpy(), delta=0.05).n == LOSSES.shape[1] + 1
    )


def test_part_of_a_prior_needs_a_flag(cli):
    LOSSES.to_csv("l.csv")
    LOSSES.assign(prior=PRIOR / 1000).to_csv("with.csv")
    BOTH.assign(prior=BOTH["prior"] / 1000, risk=0.1).to_csv("w.csv")
    for line in ("losses l.csv --weights w.csv", "losses with.csv", "prior w.csv -n 100"):
        assert "add up to 0.001" in cli(f"{line} --delta 0.05", 2).err
        kept, scaled = (
            json.loads(cli(f"{line} --delta 0.05 --bound maurer --format json {flag}").out)["rows"][0]
            for flag in ("--partial", "--normalize")
        )
        assert kept["divergence"] - scaled["divergence"] == pytest.approx(np.log(1000), abs=0.1)
