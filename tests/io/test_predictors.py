import math

import numpy as np
import pytest

from pacregistry import PacRegistryWarning
from pacregistry.io.columns import Columns
from pacregistry.io.matrices import losses_of, open_matrix
from pacregistry.io.options import FileOptions
from pacregistry.io.predictors import read_predictors
from pacregistry.io.values import Values
from support import refused


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / ("file.csv" if isinstance(content, str) else "file.npy")
        path.write_text(content, "utf-8") if isinstance(content, str) else np.save(path, content)
        return path

    return write


@pytest.fixture
def read(file):
    def read(content, n=9, losses=False, **keywords):
        columns = (open_matrix if losses else Columns.of)(file(content), FileOptions.of(keywords))
        return read_predictors(Values(columns), {"n": n, "delta": 0.05}, losses)

    return read


def test_a_large_file_follows_the_rules_of_a_small_one(read):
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
def test_a_title_or_a_cell_that_spells_a_quantity_is_no_header(read, content):
    assert read(content).risks.tolist() == [0.1, 0.25]


def test_a_title_does_not_turn_decimal_commas_into_delimiters(read):
    # As two columns, these risks would be 0.
    with refused("row 2", "not a number"):
        read("Errors\nerror, train\n0,1\n0,25\n")


def test_priors_as_pandas_writes_them(read):
    series = "0\n0.1\n0\n0.3\n"
    with refused("--no-header or --header"):
        read(series)
    assert read(series, header=True).risks.tolist() == [0.1, 0, 0.3]
    assert read(",0,1\n0,True,False\n1,True,True", 2, True, header=True).risks.tolist() == [0.5, 1]
    assert read("risk,proportion\n0.2,0.75\n0.1,0.25").prior(None).weights == pytest.approx([0.75, 0.25])
    with refused("row 3", "missing"):
        read('risk\n0.1\n""\n0.2\n')


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("risk,choices\n0.1,5\n0.2,6", ["row 3, column 'choices'", "one choices"]),
        ("risk,sweep_choices\n0.1,5", ["--choices-column 'sweep_choices'"]),
        ("risk,mc_samples\n0.1,50", ["exact risks"]),
        ("mc_risk\n0.1", ["exact risks"]),
        ("risk,n_train,n_bound\n0.1,9,4", ["column 'n_bound'", "disagrees with -n"]),
        ("risk,weight\n0.1,-1e-400\n0.2,1", ["row 2, column 'weight'"]),
    ],
)
def test_prior_follows_the_rules_of_certify(read, content, words):
    with refused(*words):
        read(content)


@pytest.mark.parametrize(
    ("content", "keywords", "words"),
    [
        ("tree,risk\na,0.1\nb,0.3\nStd. dev.,0.01", {}, "row 4 is labelled"),
        ("tree,risk\nsd,0.01\na,0.1", {}, "row 2 is labelled"),
        ("risk,tree_weight\n0.1,1e-40\n0.3,1", {}, "--weight-column 'tree_weight'"),
        ("risk,-log p\n0.1,90\n0.3,0", {"log_weight_column": "2"}, "its negative"),
    ],
)
def test_a_prior_that_may_be_too_good(read, content, keywords, words):
    with pytest.warns(PacRegistryWarning, match=words):
        read(content, **keywords)


def test_a_run_may_be_called_mean(read):
    content = "pooling,risk\nmax,0.1\nnone,0.2\nmean,0.3"
    with pytest.warns(PacRegistryWarning), refused("--ignore-column 'pooling'"):
        read(content)
    assert read(content, ignore_column="pooling").risks.tolist() == [0.1, 0.2, 0.3]


@pytest.mark.skipif(np.finfo(np.longdouble).minexp > -2000, reason="no long doubles")
def test_a_weight_that_only_a_long_double_holds(read):
    found = read(np.array([["0.1", "1e-400"]], dtype=np.longdouble), risk_column="1", weight_column="2")
    assert found.log_weights == pytest.approx([-400 * math.log(10)], rel=1e-14)


def test_a_matrix_under_one_name_beside_its_weights(read):
    found = read('{"losses": [[0, 1, 1], [0, 0, 1]], "weights": [1, 3]}', 3, True)
    assert found.risks == pytest.approx([2 / 3, 1 / 3])
    assert np.exp(found.log_weights) == pytest.approx([1, 3])
    assert list(read("e1,e2,model\n0,1,a\n1,1,b", 2, True).labels["predictor"]) == ["a", "b"]


def test_a_blank_line_in_one_column_is_mentioned(read):
    assert "Row 3 is blank" in " ".join(read("risk\n0.1\n\n0.2").notes)


def test_a_matrix_of_losses(read):
    losses = np.array([[0, 1, 1, 0], [0, 0, 0, 1]], dtype=bool)
    assert read(losses, 4, True).risks.tolist() == [0.5, 0.25]
    assert read(losses.T, 4, True, transpose=True).risks.tolist() == [0.5, 0.25]
    with refused("2 rows and 4 columns", "--transpose"):
        read(losses, 2, True)
    with refused("--losses"):
        read(losses, 4)


def test_a_matrix_with_equal_names(read):
    text = ",".join(["error"] * 20_000) + "\n" + ",".join(["0", "1", "1", "1"] * 5000)
    assert read(text, 20_000, True).risks.tolist() == [0.75]


def test_losses_with_names_and_weights(file):
    def read_losses(path, options, loss_range=(0, 1)):
        return losses_of(Values(open_matrix(path, options), *loss_range))

    found = read_losses(file("model;weight;e1;e2\na;3;0,5;20\nb;1;0;1,5"), FileOptions(), (0, 25))
    assert (found.names, found.matrix.tolist()) == (["a", "b"], [[0.5, 20], [0, 1.5]])
    assert np.exp(found.log_weights) == pytest.approx([3, 1])
    with refused("row 3, column 'e2'", "must be in [0, 1]"):
        read_losses(file("e1,e2\n0,1\n0,2"), FileOptions())
    for name in ("mean", "risk", "n", "choices"):
        with refused(f"--ignore-column '{name}'"):
            read_losses(file(f"e1,e2,{name}\n0,1,1"), FileOptions())


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "#NAME?", "# 0.01", "#0,01"])
def test_a_cell_in_one_column_does_not_pass_for_a_comment(read, cell):
    with refused("row 3"):
        read(f"risk\n0.1\n{cell}\n0.2")


@pytest.mark.parametrize("rows", ["a,0.1\n#,0.2", "#,0.2\na,0.1", "#,0.2"])
def test_a_row_that_is_named_like_a_comment_is_not_dropped(read, rows):
    with refused("could be a comment or data"):
        read(f"tree,risk\n{rows}")


def test_a_comment_as_wide_as_the_data(read):
    assert read("tree risk weight\na 0.1 1\n# epoch 3\nb 0.2 1").risks.tolist() == [0.1, 0.2]


def test_one_column_with_a_blank_beside_it(read):
    assert read("risk,\n0.1,\n0.2,").risks.tolist() == [0.1, 0.2]
    with refused("row 2 has 2 cell"):
        read("risk,\n0,1\n0,2")


def test_json_as_pandas_writes_it(read):
    assert read('{"0": 0.1, "1": 0.2}').risks.tolist() == [0.1, 0.2]
    found = read('{"e1": {"a": 0, "b": 1}, "e2": {"a": 1, "b": 1}, "e3": {"a": 0, "b": 1}}', 3, True)
    assert found.risks == pytest.approx([1 / 3, 1])
    assert list(found.labels["predictor"]) == ["a", "b"]


def test_a_matrix_names_the_flag_for_what_is_not_a_loss(read):
    with refused("--ignore-column 'remarks'"):
        read("e1,e2,remarks\n0,1,checked\n1,1,", 2, True)
    with refused("--no-header or --header"):
        read("0,1,y\n0,1,3", 2, True)


@pytest.mark.parametrize(
    ("name", "ratio"),
    [("log10_weight", 1000), ("log2 mass", 8), ("ln_weight", math.e**3), ("logp", math.e**3)],
)
def test_the_base_of_log_weights(read, name, ratio):
    weights = read(f"risk,{name}\n0.1,-3\n0.2,0", log_weight_column=name).prior(None, normalize=True).weights
    assert weights[1] / weights[0] == pytest.approx(ratio)


def test_transpose_is_never_passed_over(read):
    with refused("--transpose does not apply"):
        read('[{"e1": 0, "e2": 1}]', transpose=True)
