import io
import math

import numpy as np
import pytest

from pacregistry.io.matrices.losses import read_loss_file
from pacregistry.io.options import FileOptions
from pacregistry.io.predictors import read_predictors
from support import refused, saved


def read(content, n=9, losses=False, **keywords):
    if isinstance(content, np.ndarray):
        np.save(stream := io.BytesIO(), content)
        content = stream.getvalue()
    with saved(content) as path:
        return read_predictors(
            path, FileOptions.of(keywords), {"n": n, "delta": 0.05}, (None, (0, 1)), losses
        )


def test_a_large_file_follows_the_rules_of_a_small_one():
    risks = np.random.default_rng(0).random(110_000)
    text = "risk,weight\n" + "".join(f"{risk!r},1\n" for risk in risks.tolist())
    prior = read(text + "0.5,1e-400")
    assert prior.risks.tolist() == [*risks.tolist(), 0.5]
    assert prior.log_weights[-1] - prior.log_weights[0] == pytest.approx(-400 * math.log(10), rel=1e-14)
    with refused("row 110002, column 'risk'"):
        read(text + "7,1")


@pytest.mark.parametrize(
    "content",
    [
        "Risks\ntree,risk\na,0.1\nb,0.25\n",
        "Errors\r\n\r\ntree;error\r\na;0,1\r\nb;0,25\r\n",
        "error, train\n0,1\n0,25\n",
        "risk\n0,1\n0,25\n",
        ",risk\nprior,0.1\nposterior,0.25\n",
        "tree,metric,risk\nn,error,0.1\nm,error,0.25\n",
    ],
)
def test_a_title_or_a_cell_that_spells_a_quantity_is_not_the_header(content):
    assert read(content).risks.tolist() == [0.1, 0.25]


def test_a_title_does_not_turn_decimal_commas_into_delimiters():
    # As two columns, these risks would be 0.
    assert read("Errors\nerror, train\n0,1\n0,25\n").risks.tolist() == [0.1, 0.25]


def test_priors_as_pandas_writes_them():
    series = "0\n0.1\n0\n0.3\n"
    with refused("--no-header or --header"):
        read(series)
    assert read(series, header=True).risks.tolist() == [0.1, 0, 0.3]
    assert read(",0,1\n0,True,False\n1,True,True", 2, True, header=True).risks.tolist() == [0.5, 1]
    assert read("risk,proportion\n0.2,0.75\n0.1,0.25").log_weights == pytest.approx(np.log([0.75, 0.25]))
    with refused("row 3", "missing"):
        read('risk\n0.1\n""\n0.2\n')


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("risk,choices\n0.1,5\n0.2,6", ["row 3, column 'choices'", "the same choices"]),
        ("risk,sweep_choices\n0.1,5", ["--choices-column 'sweep_choices'"]),
        ("risk,mc_samples\n0.1,50", ["exact risks"]),
        ("mc_risk\n0.1", ["exact risks"]),
        ("risk,n_train,n_bound\n0.1,9,4", ["column 'n_bound'", "is less than -n"]),
        ("risk,weight\n0.1,-1e-400\n0.2,1", ["row 2, column 'weight'"]),
    ],
)
def test_prior_follows_the_rules_of_certify(content, words):
    with refused(*words):
        read(content)


@pytest.mark.parametrize(
    ("content", "name", "words"),
    [
        ("tree,risk\na,0.1\nb,0.3\nStd. dev.,0.01", "tree", "row 4 is labelled"),
        ("risk,tree\n0.1,a\n0.3,b\n0.01,SD", "tree", "row 4 is labelled"),
        ("tree,risk\nsd,0.1\na,0.3", "tree", "row 2 is labelled"),
        ("pooling,risk\nmax,0.1\nnone,0.3\nmean,0.3", "pooling", "row 2 is labelled"),
        ("risk,tree_weight\n0.1,1e-40\n0.3,1", "tree_weight", "--weight-column 'tree_weight'"),
        ("risk,log10_weight\n0.1,-40\n0.3,0", "log10_weight", "--log-weight-column 'log10_weight'"),
    ],
)
def test_a_prior_that_may_be_too_good(content, name, words):
    with refused(words, f"--ignore-column {name!r}"):
        read(content)
    assert read(content, ignore_column=name).risks[:2].tolist() == [0.1, 0.3]


@pytest.mark.skipif(np.finfo(np.longdouble).minexp > -2000, reason="no long doubles")
def test_a_weight_that_only_a_long_double_holds():
    found = read(np.array([["0.1", "1e-400"]], dtype=np.longdouble), risk_column="1", weight_column="2")
    assert found.log_weights == pytest.approx([-400 * math.log(10)], rel=1e-14)


def test_a_matrix_under_one_name_beside_its_weights():
    found = read('{"losses": [[0, 1, 1], [0, 0, 1]], "weights": [1, 3]}', 3, True)
    assert found.risks == pytest.approx([2 / 3, 1 / 3])
    assert np.exp(found.log_weights) == pytest.approx([1, 3])
    assert list(read("e1,e2,model\n0,1,a\n1,1,b", 2, True).labels["predictor"]) == ["a", "b"]


def test_a_blank_line_in_one_column_is_mentioned():
    assert "Row 3 is blank" in " ".join(read("risk\n0.1\n\n0.2").notes)


def test_a_matrix_of_losses():
    losses = np.array([[0, 1, 1, 0], [0, 0, 0, 1]], dtype=bool)
    assert read(losses, 4, True).risks.tolist() == [0.5, 0.25]
    assert read(losses.T, 4, True, transpose=True).risks.tolist() == [0.5, 0.25]
    with refused("2 predictors by 4 examples", "--transpose"):
        read(losses, 2, True)
    with refused("--losses"):
        read(losses, 4)


def test_a_matrix_with_equal_names():
    text = ",".join(["error"] * 20_000) + "\n" + ",".join(["0", "1", "1", "1"] * 5000)
    assert read(text, 20_000, True).risks.tolist() == [0.75]


def test_losses_with_names_and_weights():
    def read_losses(content, loss_range=None):
        with saved(content) as path:
            return read_loss_file(path, FileOptions(), {}, (loss_range, (0, 1)))

    found = read_losses("model;weight;e1;e2\na;3;0,5;20\nb;1;0;1,5", (0, 25))
    assert (found.names, found.arrays["losses"].tolist()) == (["a", "b"], [[0.5, 20], [0, 1.5]])
    assert np.exp(found.log_weights["weights"]) == pytest.approx([3, 1])
    with refused("row 3, column 'e2'", "must be in [0, 1]"):
        read_losses("e1,e2\n0,1\n0,2")
    for name in ("mean", "risk", "n", "choices"):
        with refused(f"--ignore-column '{name}'"):
            read_losses(f"e1,e2,{name}\n0,1,1")


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "#NAME?", "# 0.01", "#0,01"])
def test_a_cell_in_one_column_is_not_taken_for_a_comment(cell):
    with refused("row 3"):
        read(f"risk\n0.1\n{cell}\n0.2")


@pytest.mark.parametrize("rows", ["a,0.1\n#,0.2", "#,0.2\na,0.1", "#,0.2"])
def test_a_row_that_is_named_like_a_comment_is_not_dropped(rows):
    with refused("could be a comment or data"):
        read(f"tree,risk\n{rows}")


def test_a_comment_as_wide_as_the_data():
    assert read("tree risk weight\na 0.1 1\n# epoch 3\nb 0.2 1").risks.tolist() == [0.1, 0.2]


def test_one_column_with_a_blank_beside_it():
    assert read("risk,\n0.1,\n0.2,").risks.tolist() == [0.1, 0.2]
    with refused("row 2 has 2 cell"):
        read("risk,\n0,1\n0,2")


def test_json_as_pandas_writes_it():
    assert read('{"0": 0.1, "1": 0.2}').risks.tolist() == [0.1, 0.2]
    found = read('{"e1": {"a": 0, "b": 1}, "e2": {"a": 1, "b": 1}, "e3": {"a": 0, "b": 1}}', 3, True)
    assert found.risks == pytest.approx([1 / 3, 1])
    assert list(found.labels["predictor"]) == ["a", "b"]


def test_a_matrix_names_the_flag_for_what_is_not_a_loss():
    with refused("--ignore-column 'remarks'"):
        read("e1,e2,remarks\n0,1,checked\n1,1,", 2, True)
    with refused("--no-header or --header"):
        read("0,1,y\n0,1,3", 2, True)


@pytest.mark.parametrize(
    ("name", "ratio"),
    [("log10_weight", 1000), ("log2 mass", 8), ("ln_weight", math.e**3), ("logp", math.e**3)],
)
def test_the_base_of_log_weights(name, ratio):
    weights = np.exp(read(f"risk,{name}\n0.1,-3\n0.2,0", log_weight_column=name).log_weights)
    assert weights[1] / weights[0] == pytest.approx(ratio)


def test_transpose_is_never_ignored():
    with refused("--transpose does not apply"):
        read('[{"e1": 0, "e2": 1}]', transpose=True)


def test_a_predictor_by_name_that_lacks_its_risk_is_not_dropped():
    with refused("row 2", "is missing"):
        read('{"a": {"risk": 0.1, "weight": 1}, "b": {"weight": 9}}')
