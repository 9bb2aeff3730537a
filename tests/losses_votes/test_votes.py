import math
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pacregistry
from losses_votes import exact
from losses_votes.exact import assert_just_above
from pacregistry import certify_vote
from support import refused, rows

NAMES = ["vote-first-order", "vote-tandem", "vote-disagreement", "vote-c", "vote-cctnd"]
CASE = rows("losses_votes/majority_vote.json")
LABELS = np.array(list(map(int, CASE["labels"])))
PREDICTIONS, MASK = (np.array([list(map(int, row)) for row in CASE[key]]) for key in ("predictions", "mask"))
MASKS = {"validation": None, "out_of_bag": MASK == 1}
every_name = pytest.mark.parametrize("name", NAMES)


def errors(random, voters, n, level=0.3):
    """Voters of unequal skill, who find the same examples hard."""
    return random.random((voters, n)) < level * random.uniform(0.5, 1.5, (voters, 1)) * 2 * random.beta(
        0.5, 0.5, n
    )


@pytest.mark.parametrize("kind", MASKS)
def test_reference_values(kind):
    expected, mask = CASE["expected"][kind], MASKS[kind]
    for name in NAMES:
        found = certify_vote(name, PREDICTIONS, LABELS, CASE["weights"], delta=CASE["delta"], mask=mask)
        assert_just_above(found, expected[name], rounding=5e-15)
        again = exact.of_vote(name, PREDICTIONS != LABELS, mask, CASE["weights"], [1] * 6, CASE["delta"])
        assert float(again) == pytest.approx(expected[name], rel=1e-12)
    best = certify_vote("vote-tandem", PREDICTIONS, LABELS, "optimal", delta=CASE["delta"], mask=mask)
    assert best.value <= expected["optimal vote-tandem, at most"]


def test_the_table_in_python():
    given = {"weights": CASE["weights"], "delta": CASE["delta"], "mask": MASK == 1}
    table = pacregistry.vote_table(PREDICTIONS, LABELS, **given)
    expected = {name: CASE["expected"]["out_of_bag"][name] for name in NAMES}
    assert {row["bound"]: row["certificate"] for row in table} == pytest.approx(expected, rel=1e-9)
    [joint, _] = pacregistry.vote_table(PREDICTIONS, LABELS, NAMES[:2], joint=True, **given)
    halved = exact.of_vote(
        NAMES[0], PREDICTIONS != LABELS, MASK == 1, CASE["weights"], [1] * 6, CASE["delta"] / 2
    )
    assert joint["certificate"] == pytest.approx(float(halved), rel=1e-9)


# A sample of one or two examples can have every prediction wrong.
@pytest.mark.filterwarnings("ignore:The voters predict")
@given(
    voters=st.sampled_from([1, 2, 5]),
    n=st.sampled_from([1, 3, 64, 65, 3000]),
    level=st.sampled_from([0, 0.02, 0.15, 0.3, 9]),
    masked=st.booleans(),
    delta=st.sampled_from([1e-12, 0.05, 0.5]),
    seed=st.integers(0, 99),
)
def test_against_thirty_digits(voters, n, level, masked, delta, seed):
    random = np.random.default_rng(seed)
    wrong, (weights, prior) = errors(random, voters, n, level), random.dirichlet([1] * voters, 2)
    mask = (random.random(wrong.shape) < 0.6) | (np.arange(n) == 0) if masked else None
    for name in NAMES:
        found = certify_vote(name, wrong, np.zeros(n), weights, delta=delta, prior=prior, mask=mask)
        assert_just_above(found, exact.of_vote(name, wrong, mask, weights, prior, delta), rounding=1e-17)


@every_name
@pytest.mark.parametrize("masked", [False, True])
def test_optimal_weights_cannot_be_improved(name, masked):
    random = np.random.default_rng(1)
    wrong, prior = errors(random, 4, 2000, 0.2), np.array([0.2, 0.5, 0.3, 0])
    mask = random.random(wrong.shape) < 0.7 if masked else np.ones_like(wrong)
    found = certify_vote(name, wrong, np.zeros(2000), "optimal", delta=0.05, prior=prior, mask=mask)
    assert found.weights[3] == 0
    assert_just_above(found, exact.of_vote(name, wrong, mask, found.weights, prior, 0.05))
    # No move of a little weight between two voters gains, and neither does any voter alone, or the prior.
    moves = [
        found.weights + found.weights[i] / 100 * (np.eye(4)[j] - np.eye(4)[i])
        for i in range(3)
        for j in range(3)
        if i != j
    ]
    for weights in (*moves, *np.eye(4)[:3], prior):
        assert found.value <= exact.of_vote(name, wrong, mask, weights, prior, 0.05) * (1 + 1e-9)


def test_optimal_weights_leave_a_flat_start():
    """Under the prior the Gibbs risk is above 1/2, where the C-bound is 1 for all weights nearby."""
    wrong = np.random.default_rng(0).random((30, 1000)) < np.append([0.1] * 3, [0.9] * 27)[:, None]
    found = certify_vote("vote-c", wrong, np.zeros(1000), "optimal", delta=0.05)
    assert (
        found.value
        <= exact.of_vote("vote-c", wrong, None, [1] * 3 + [0] * 27, [1] * 30, 0.05) * (1 + 1e-9)
        < 0.7
    )


def test_optimal_weights_leave_the_best_voter_alone():
    """That voter is a local minimum of this bound, 2% above the mixture here."""
    random = np.random.default_rng(178)
    wrong = random.random((6, 3000)) < random.uniform(0.05, 0.3, (6, 1)) * random.choice([0.3, 1.7], 3000)
    found = certify_vote("vote-disagreement", wrong, np.zeros(3000), "optimal", delta=0.05)
    assert found.value < exact.of_vote("vote-disagreement", wrong, None, [0, 15, 1, 11, 74, 0], [1] * 6, 0.05)


def test_a_parameter_that_is_best_at_a_kink_is_reported_there():
    """Neither side's stationary point is on that side, so mu = 0."""
    found = certify_vote("vote-cctnd", PREDICTIONS, LABELS, CASE["weights"], delta=0.05)
    at_zero = 4 * exact.klinv(
        found.statistics["e"], (2 * found.divergence + exact.log(80 * 3000**0.5)) / 3000
    )
    assert float(at_zero) == pytest.approx(CASE["expected"]["validation"]["vote-cctnd"], rel=1e-12)
    assert found.parameters == {"mu": 0}


def test_more_voters_than_examples_take_linear_memory():
    wrong = errors(np.random.default_rng(0), 4000, 50, 0.1)
    certify_vote("vote-tandem", wrong[:2], np.zeros(50), "optimal", delta=0.05)
    tracemalloc.start()
    found = certify_vote("vote-tandem", wrong, np.zeros(50), "optimal", delta=0.05)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * 8 * wrong.size
    assert found.statistics["e"] == pytest.approx(np.mean((found.weights @ wrong) ** 2), rel=1e-12)


def test_more_voters_than_examples_out_of_bag():
    random = np.random.default_rng(0)
    wrong, mask = errors(random, 1200, 60, 0.1), (random.random((1200, 60)) < 0.7) | (np.arange(60) == 0)
    weights, wrong = random.dirichlet(np.ones(1200)), wrong & mask
    for name in ("vote-tandem", "vote-c"):
        certify_vote(name, wrong[:2], np.zeros(60), delta=0.05)
    tracemalloc.start()
    found = [
        certify_vote(name, wrong, np.zeros(60), weights, delta=0.05, mask=mask).statistics
        for name in ("vote-tandem", "vote-c")
    ]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 8 * wrong.size
    wrong, right, mask = wrong * 1.0, (mask & ~wrong) * 1.0, mask * 1.0
    assert found[0]["e"] == pytest.approx(weights @ (wrong @ wrong.T / (mask @ mask.T)) @ weights, rel=1e-12)
    assert found[1]["s"] == pytest.approx(2 * weights @ (wrong @ right.T / (mask @ mask.T)) @ weights, 1e-12)
    with refused("6000 voters", "at most 5000"):
        certify_vote(
            "vote-tandem", np.ones((6000, 2)), [1, 1], "optimal", delta=0.05, mask=np.ones((6000, 2))
        )


def test_a_negative_value_is_not_passed_off_as_a_certificate():
    """The pair is scored together only where it disagrees, which no mask fixed before the data would do."""
    wrong = np.zeros((2, 21_000), dtype=bool)
    wrong[0, :1000], mask = True, np.ones_like(wrong)
    mask[0, 11_000:] = mask[1, 1000:11_000] = False
    with refused("has failed on these data"):
        certify_vote("vote-disagreement", wrong, np.zeros(21_000), delta=0.05, mask=mask)


def test_the_first_order_bound_needs_no_pair():
    mask = np.eye(2, dtype=bool).repeat(50, axis=1)
    found = certify_vote("vote-first-order", np.zeros((2, 100)), np.zeros(100), delta=0.05, mask=mask)
    assert_just_above(found, exact.of_rates("vote-first-order", 0, 0, 0, 0, 50, 50, 0.05))
    assert (found.n, found.n_pair) == (50, None)
    assert "100 examples" in found.meaning
    with refused("predictions[0] and predictions[1]", "no example in common"):
        certify_vote("vote-tandem", np.zeros((2, 100)), np.zeros(100), delta=0.05, mask=mask)


@every_name
def test_many_classes(name):
    wrong = errors(np.random.default_rng(0), 3, 300)
    labels = np.arange(300) % 3
    three = (labels + wrong * np.array([[1], [2], [1]])) % 3
    # Here only the predictions show a third class.
    hidden = np.where(wrong, 7, labels % 2), labels % 2
    for predictions, truth in ((three, labels), hidden):
        if pacregistry.get(name).two_classes:
            with refused(name, "two classes", "3"):
                certify_vote(name, predictions, truth, delta=0.05)
        else:
            found = certify_vote(name, predictions, truth, delta=0.05)
            assert_just_above(found, exact.of_vote(name, wrong, None, [1] * 3, [1] * 3, 0.05))


def test_any_spelling_of_the_classes_and_of_unscored_entries():
    mask, words = MASKS["out_of_bag"], np.array(["cat", "dog"])
    forms = [
        (words[PREDICTIONS], words[LABELS]),
        (words[PREDICTIONS].tolist(), words[LABELS].astype(object)),
        (PREDICTIONS.astype(float), LABELS == 1),
        (np.where(mask, PREDICTIONS, np.nan), LABELS.tolist()),
        (np.where(mask, 2 * PREDICTIONS - 1, 0), 2 * LABELS - 1),
        (np.where(mask, words[PREDICTIONS].astype(object), None), words[LABELS]),
        (np.asfortranarray(PREDICTIONS, dtype=np.uint8), LABELS),
    ]
    for predictions, labels in forms:
        found = certify_vote("vote-c", predictions, labels, CASE["weights"], delta=0.05, mask=MASK)
        assert found.value == pytest.approx(CASE["expected"]["out_of_bag"]["vote-c"], rel=1e-9)
    assert pickle.loads(pickle.dumps(found)).meaning == found.meaning


def test_pandas_pairs_by_label():
    pd = pytest.importorskip("pandas")
    frame, mask = (pd.DataFrame(part, index=list("abcdef")) for part in (PREDICTIONS, MASK == 1))
    weights, labels = pd.Series(CASE["weights"], index=frame.index), pd.Series(LABELS)
    found = certify_vote(
        "vote-tandem", frame, labels[::-1], weights[::-1], delta=0.05, mask=mask.iloc[::-1, ::-1]
    )
    assert found.value == pytest.approx(CASE["expected"]["out_of_bag"]["vote-tandem"], rel=1e-9)
    assert found.weights["a"] == pytest.approx(0.3)
    mask.loc["c"] = False
    with refused("predictions['c']", "no example"):
        certify_vote("vote-tandem", frame, labels, delta=0.05, mask=mask)


@pytest.mark.parametrize(
    ("predictions", "labels", "arguments", "words"),
    [
        ([[0, 1]], ["0", "1"], {}, ["predictions[0, 0] = 0 is a number", "labels[0] = '0' is text"]),
        ([["a", 1]], ["a", "b"], {}, ["predictions[0, 1] = 1 is a number"]),
        ([[b"a", b"b"]], np.array(["a", "b"]), {}, ["predictions[0, 0]", "bytes"]),
        ([[0, 1]], [0, "1"], {}, ["labels[1] = '1' is text"]),
        ([[0, 1], [1, math.nan]], [0, 1], {}, ["predictions[1, 1] = nan is not a class"]),
        ([["a", math.nan]], ["a", "b"], {}, ["predictions[0, 1] = nan is not a class"]),
        ([[0, 1]], [0, math.nan], {}, ["labels[1] = nan"]),
        ([[0, 1]], [None, 1], {}, ["labels[0] = None"]),
        ([[0, 0.73]], [0, 1], {}, ["predictions[0, 1] = 0.73", "probability"]),
        (np.array([[0, 0.73]], dtype=object), [0, 1], {}, ["predictions[0, 1] = 0.73", "probability"]),
        ([0, 1], [0, 1], {}, ["one row for each voter", "(2,)"]),
        ([[0, 1], [0]], [0, 1], {}, ["predictions[1] has 1 entries"]),
        ([[0, 1]] * 3, [0, 1, 1], {}, ["labels has shape (3,)", "2 columns", "transposing"]),
        ([[0, 1]], [0, 1], {"mask": [True, True]}, ["mask has shape (2,)"]),
        ([[0, 1]], [0, 1], {"mask": [[1, 2]]}, ["mask[0, 1] = 2"]),
        ([[0, 1]] * 2, [0, 1], {"mask": [[1, 1], [0, 0]]}, ["predictions[1] has no example"]),
        ([[0, 1]], [0, 1], {"weights": [1, 1]}, ["weights has 2 entries"]),
        ([[0, 1]], [0, 1], {"weights": "best"}, ["'best'", "'optimal'"]),
        ([[0, 1]], [0, 1], {"delta": 1}, ["delta = 1"]),
    ],
)
def test_bad_input_is_named(predictions, labels, arguments, words):
    with refused(*words):
        certify_vote("vote-tandem", predictions, labels, **({"delta": 0.05} | arguments))


def test_other_mistakes():
    with refused("maurer", "not for the vote"):
        certify_vote("maurer", [[0, 1]], [0, 1], delta=0.05)
    with pytest.warns(pacregistry.PacRegistryWarning, match="predict 0, .* never -1"):
        certify_vote("vote-tandem", [[0, 1]], [-1, 1], delta=0.05)


@pytest.mark.parametrize("spell", [np.asarray, np.array(["cat", "dog"], dtype=object).take])
def test_a_mask_of_the_bags_themselves_is_noticed(spell):
    """Like full-grown trees, these voters are never wrong in their bags."""
    out_of_bag = MASKS["out_of_bag"]
    predictions, labels = spell(np.where(out_of_bag, PREDICTIONS, LABELS)), spell(LABELS)
    certify_vote("vote-tandem", predictions, labels, delta=0.05, mask=out_of_bag)
    with refused("wrong way round", "one constant"):
        certify_vote("vote-tandem", predictions, labels, delta=0.05, mask=~out_of_bag)
    predictions[out_of_bag] = labels[0]
    assert certify_vote("vote-tandem", predictions, labels, delta=0.05, mask=~out_of_bag).risk == 0


def test_what_fills_the_unscored_entries_is_not_taken_for_predictions():
    mask, rare = MASKS["out_of_bag"], (np.arange(3000) % 5 == 0).astype(int)
    for filling in (0, -1, LABELS):
        found = certify_vote("vote-tandem", np.where(mask, rare, filling), rare, delta=0.05, mask=mask)
        assert found.statistics["e"] == 0
