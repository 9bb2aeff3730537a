"""One vote and one matrix of losses, in each way that users save them."""

import json
from pathlib import Path

import numpy as np
import pytest

from losses_votes import exact

pd = pytest.importorskip("pandas")

RANDOM = np.random.default_rng(0)
Y, WRONG, MASK = RANDOM.integers(2, size=80), RANDOM.random((3, 80)) < 0.1, RANDOM.random((3, 80)) < 0.7
P, LOSSES, W = Y ^ WRONG, np.round(RANDOM.beta(0.5, 4, (3, 80)), 1), [0.5, 0.3, 0.2]
VOTERS = pd.DataFrame(P.T, columns=list("abc"))
TABLE, IN_BAG = VOTERS.assign(label=Y), VOTERS.where(MASK.T).assign(label=Y)
MATRIX = pd.DataFrame(LOSSES, index=list("abc")).add_prefix("x")
WORDS = np.array(["None", "Mild"])


def write(files):
    for name, content in files.items():
        if isinstance(content, pd.DataFrame | pd.Series):
            content.to_csv(name, na_rep="NA")
        elif name.endswith(".json"):
            Path(name).write_text(json.dumps(content, default=np.ndarray.tolist))
        elif name.endswith(".npz"):
            np.savez(name, **content)
        elif isinstance(content, str):
            Path(name).write_text(content)
        else:
            (np.save if name.endswith(".npy") else np.savetxt)(name, content)


def value(cli, command, files, flags):
    write(files)
    bound = "vote-tandem" if command == "vote" else "betting-bernstein"
    printed = cli(f"{command} {next(iter(files))} {flags} --bound {bound} --delta 0.05 --format json")
    return json.loads(printed.out)["rows"][0]["certificate"]


@pytest.mark.parametrize(
    ("files", "flags", "masked"),
    [
        ({"v.csv": TABLE}, "", False),
        ({"v.csv": TABLE.T}, "--transpose", False),
        ({"v.csv": TABLE.astype({"label": bool, "b": float})}, "", False),
        ({"v.csv": TABLE.replace(dict(enumerate(WORDS)))}, "", False),
        ({"v.csv": TABLE.replace({0: "1.1", 1: "1.10"})}, "", False),
        ({"v.csv": TABLE.replace({0: "n", 1: "y"})}, "", False),
        ({"v.csv": TABLE.replace({0: "n", 1: "y"}).T}, "--transpose", False),
        ({"v.csv": TABLE.replace({0: "error", 1: "ok"}).to_csv(index=False)}, "", False),
        ({"v.csv": VOTERS.assign(y=Y).replace({0: "n", 1: "y"})}, "--label-column y", False),
        ({"v.csv": IN_BAG.to_csv()}, "", True),
        ({"v.csv": IN_BAG}, "--missing in-bag", True),
        ({"v.csv": IN_BAG.replace({0: "-", 1: "+"})}, "--missing in-bag", True),
        ({"v.csv": IN_BAG.fillna(0.5), "m.npy": MASK}, "--mask m.npy", True),
        ({"v.csv": TABLE.set_axis(range(80, 0, -1)), "m.npy": MASK}, "--mask m.npy --ignore-column 1", True),
        ({"v.csv": TABLE, "m.txt": MASK.T}, "--mask m.txt", True),
        ({"v.csv": VOTERS.to_csv(sep=" ", index_label=False), "y.npy": Y}, "--labels y.npy", False),
        ({"v.npy": P, "y.npy": Y}, "--labels y.npy", False),
        ({"v.npy": P.T, "y.txt": Y, "m.npy": MASK.T}, "--labels y.txt --mask m.npy", True),
        ({"v.npy": P, "y.csv": pd.Series(Y), "m.npy": MASK}, "--labels y.csv --mask m.npy", True),
        (
            {"v.csv": VOTERS, "y.csv": TABLE[["label"]], "m.csv": IN_BAG[["c", "a", "b"]].notna()},
            "--labels y.csv --mask m.csv",
            True,
        ),
        ({"v.npz": {"predictions": P, "labels": Y, "mask": MASK}}, "", True),
        ({"v.npz": {"preds": WORDS[P].T, "y": WORDS[Y], "oob": MASK.T, "seed": 0}}, "", True),
        ({"v.json": {"votes": P, "gold": Y, "mask": None}}, "--label-column gold", False),
    ],
)
def test_votes(cli, files, flags, masked):
    true = exact.of_vote("vote-tandem", WRONG, MASK if masked else None, [1] * 3, [1] * 3, 0.05)
    exact.assert_just_above(value(cli, "vote", files, flags), true)


@pytest.mark.parametrize(
    "weights",
    [
        {"w.npy": W},
        {"w.txt": W},
        {"w.json": W},
        {"w.csv": "5,3,2\n"},
        {"w.csv": pd.Series(W)},
        {"w.csv": pd.Series(W, index=list("abc"))[::-1]},
        {"w.csv": "voter,vote-c\nb,0.3\nc,0.2\na,0.5\n"},
        {"w.csv": pd.DataFrame({"risk": 0.1, "prior": [1, 1, 1], "maurer": W})},
        {"w.csv": "log_weight\n" + "\n".join(map(str, np.log(W)))},
    ],
)
def test_weights(cli, weights):
    found = value(cli, "vote", {"v.csv": TABLE, **weights}, f"--weights {next(iter(weights))}")
    exact.assert_just_above(found, exact.of_vote("vote-tandem", WRONG, None, W, [1] * 3, 0.05))


@pytest.mark.parametrize("flags", ["", "--weights-column 2"])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("logistic", W),
        ("log-loss", W),
        ("logistic.w", W),
        ("catalog", [5, 3, 2]),
        ("log_q", np.log(W)),
        ("weight (ln)", np.log(W)),
        ("log_weight", np.log(W) + 4),
        ("log10_weight", np.log10(W) + 4),
    ],
)
def test_weights_are_told_from_their_logarithms(cli, name, values, flags):
    files = {"v.csv": TABLE, "w.csv": pd.Series(values, list("abc"), name=name)}
    true = exact.of_vote("vote-tandem", WRONG, None, W, [1] * 3, 0.05)
    exact.assert_just_above(value(cli, "vote", files, f"--weights w.csv {flags}"), true)


@pytest.mark.parametrize("title", ["Run 3\n", "Weights\n\n", '"Forest, tuned"\nsecond try\n'])
@pytest.mark.parametrize(
    ("flags", "table"),
    [
        ("--weights", "voter,weight\nb,0.3\nc,0.2\na,0.5\n"),
        ("--weights", ",posterior\nb,0.3\nc,0.2\na,0.5\n"),
        ("--weights", "voter;weight\nb;0,3\nc;0,2\na;0,5\n"),
        ("--weights", "weight\n0.5\n0.3\n0.2\n"),
        ("--weights-column share --weights", "share\n0.5\n0.3\n0.2\n"),
        ("--labels", "label\n" + "\n".join(WORDS[Y])),
        ("--label-column gold --labels", "gold\n" + "\n".join(WORDS[Y])),
    ],
    ids=lambda text: text[:12],
)
def test_a_title_above_a_list(cli, title, flags, table):
    labels = "--labels" in flags
    files = {"v.csv": VOTERS.replace(dict(enumerate(WORDS))) if labels else TABLE, "list.csv": title + table}
    true = exact.of_vote("vote-tandem", WRONG, None, [1] * 3 if labels else W, [1] * 3, 0.05)
    exact.assert_just_above(value(cli, "vote", files, f"{flags} list.csv"), true)
    notes = json.loads(cli(f"vote v.csv {flags} list.csv --delta 0.05 --format json").out)["notes"]
    assert any("list.csv" in note and "Titles and comments were skipped" in note for note in notes)


@pytest.mark.parametrize(
    ("flag", "table"),
    [
        ("--labels", "n\ny\n" + "\n".join(np.array(["n", "y"])[Y])),
        ("--weights", "0.4\n0.5\n0.3\n0.2\n"),
        ("--weights", "0.4\nweight\n0.5\n0.3\n0.2\n"),
        ("--weights", "weight\nunknown\n0.5\n0.3\n0.2\n"),
        ("--weights", "voter,posterior,prior\n,weight,\na,0.5,0.1\nb,0.3,0.1\nc,0.2,0.8\n"),
    ],
    ids=["classes", "one too many", "a number", "a missing value", "a header of two rows"],
)
def test_surplus_rows_of_a_list_are_not_a_title(cli, flag, table):
    write({"v.csv": VOTERS.replace({0: "n", 1: "y"}) if flag == "--labels" else TABLE, "list.csv": table})
    assert "list.csv" in cli(f"vote v.csv {flag} list.csv --delta 0.05", 2).err


PRIOR = [0.1, 0.1, 0.8]
BOTH = pd.DataFrame({"prior": PRIOR, "posterior": W}, index=list("abc"))


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        ({"l.npy": LOSSES, "w.npy": W, "p.txt": PRIOR}, "--weights w.npy --prior p.txt"),
        (
            {"l.csv": MATRIX.T.reset_index(drop=True), "w.csv": BOTH[::-1]},
            "--transpose --weights w.csv --prior w.csv",
        ),
        ({"l.csv": MATRIX.join(BOTH)}, ""),
        (
            {"l.csv": MATRIX.rename({"b": "prior"}), "w.npy": W, "p.npy": PRIOR},
            "--weights w.npy --prior p.npy",
        ),
        ({"l.csv": MATRIX.assign(prior=PRIOR), "w.npy": W}, "--weights w.npy"),
        ({"l.npz": {"losses": LOSSES, "weights": W, "prior": PRIOR}}, ""),
        ({"l.json": {"losses": LOSSES.T, "rho": W, "kl": float(exact.divergence(W, PRIOR))}}, "--transpose"),
        (
            {"l.json": {"losses": LOSSES, "rho": W, "kl": float(exact.divergence(W, PRIOR)), "kld": 0.1}},
            "--ignore-column kld",
        ),
    ],
)
def test_losses(cli, files, flags):
    true = exact.of_losses("betting-bernstein", LOSSES, W, exact.divergence(W, PRIOR), 0.05)
    exact.assert_just_above(value(cli, "losses", files, flags), true)


@pytest.mark.parametrize(
    ("line", "files", "words"),
    [
        ("vote v.csv", {"v.csv": "a,b\n1,0"}, "--label-column, or give a file of them with --labels"),
        ("vote v.csv --label-column y", {"v.csv": "y,y_true,a\n1,1,0"}, "'y_true' would be read as a voter"),
        ("vote v.csv --labels y.npy", {"v.csv": TABLE, "y.npy": Y}, "'label' would be read as a voter"),
        ("vote v.csv", {"v.csv": "y,a\n1,0\nNA,0"}, "row 3, column 'y': NA is missing"),
        ("vote v.csv", {"v.csv": "y,a\n1,0\n0,cat"}, "row 3, column 'a': cat is text, but the labels are"),
        ("vote v.csv", {"v.csv": "y,a\ncat,cat\ndog,1"}, "row 3, column 'a': 1 is a number, but the labels"),
        ("vote v.csv", {"v.csv": "y,a\n1,0.73\n0,0"}, "row 2, column 'a': 0.73 is not a class"),
        ("vote v.csv --mask m.npy", {"v.csv": IN_BAG, "m.npy": MASK | True}, "column 'a': NA is missing"),
        ("vote v.csv --mask m.npy", {"v.csv": TABLE, "m.npy": 2 * MASK}, "2 must be 1 or True"),
        ("vote v.csv --mask m.npy", {"v.csv": TABLE, "m.npy": MASK[1:]}, "m.npy has 2 row(s)"),
        ("vote v.npy --labels y.npy", {"v.npy": P, "y.npy": Y[1:]}, "y.npy has 79 row(s)"),
        ("vote v.npz", {"v.npz": {"predictions": P}}, "0 arrays named like labels"),
        ("vote v.npz", {"v.npz": {"votes": P, "y": Y, "in_bag": MASK}}, "'in_bag' is not read"),
        ("vote v.json", {"v.json": {"votes": [[1, None]], "y": [1, 0]}}, "predictions[0, 1] = None"),
        ("vote v.csv --weights w.csv", {"v.csv": TABLE, "w.csv": "a,1\nb,1\nz,1"}, "does not name 'c'"),
        ("vote v.csv --weights w.csv", {"v.csv": TABLE, "w.csv": "logits\n5\n3\n2"}, "or their logarithms"),
        ("vote v.csv --prior w.csv", {"v.csv": TABLE, "w.csv": "neg_log_p\n1\n1\n2"}, "or their logarithms"),
        ("vote v.csv --prior w.csv", {"v.csv": TABLE, "w.csv": "u,v\n1,1\n1,1\n1,1"}, "--prior-column"),
        ("losses l.npy --weights w.csv", {"l.npy": LOSSES, "w.csv": pd.Series(W)[::-1]}, "does not name"),
        ("losses l.npy", {"l.npy": LOSSES[0]}, "For one predictor's losses, pass --transpose"),
        (
            "losses l.npz --kl 1",
            {"l.npz": {"losses": LOSSES, "kl": 2}},
            "Both the file and a flag give the kl",
        ),
        ("losses l.npz", {"l.npz": {"losses": LOSSES, "kl": 50, "kl_div": 2}}, "'kl' = 50, 'kl_div' = 2"),
        ("losses l.npz", {"l.npz": {"losses": LOSSES, "choices": 9}}, "'choices' may be"),
        ("losses l.json", {"l.json": {"losses": [[0, 1], [0.5, 7]]}}, "losses[1, 1] = 7"),
        ("losses l.csv", {"l.csv": "e1,e2\n0,nan\n0,1"}, "row 2, column 'e2': the value is missing"),
    ],
)
def test_errors_name_their_cause(cli, line, files, words):
    write(files)
    assert words in cli(f"{line} --delta 0.05", 2).err


SCORED = pd.DataFrame(MASK.T, columns=list("abc"))


@pytest.mark.parametrize(
    ("flag", "other"),
    [
        ("--mask", SCORED[::-1]),
        ("--mask", SCORED[["b", "a", "c"]].rename(columns={"c": "third"})),
        ("--mask", SCORED.add_prefix("x", axis=0).T[::-1]),
        ("--labels", TABLE[["label"]][::-1]),
    ],
)
def test_a_second_file_in_another_order_is_refused(cli, flag, other):
    write({"v.csv": TABLE if flag == "--mask" else VOTERS, "other.csv": other})
    assert "same order" in cli(f"vote v.csv {flag} other.csv --delta 0.05", 2).err
