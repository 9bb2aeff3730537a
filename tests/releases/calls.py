"""The calls and commands whose results are pinned: every kind of bound and of result."""

import json
import math

import numpy as np
from scipy import stats
from sympy import log

import pacregistry
from pacregistry import (
    Bound,
    Categorical,
    DiagonalGaussian,
    LossBound,
    Parameter,
    RiskPrior,
    Statistic,
    TrustedFunction,
    symbols,
)

SETTING = {"n": 5000, "delta": 0.05}
GIVEN = {
    "sub-gaussian": "sub-gaussian:variance=0.25",
    "sub-gamma": "sub-gamma:variance=0.25,scale=1",
    "tempered-sub-gaussian": "tempered-sub-gaussian:variance=0.25",
    "second-moment": "second-moment:m2=1",
    "finite-variance": "finite-variance:v=0.25",
}
PAIR = ([0.7, 0.2, 0.1], [0.2, 0.3, 0.5])
# Three predictors on 200 examples. Residues spread the losses and the errors, with no generator to pin.
CELLS = np.arange(1, 201) * np.array([[3], [5], [7]])
LOSSES, LABELS = CELLS % 11 / 40, CELLS[0] % 2
PREDICTIONS = LABELS ^ (CELLS % 13 < 2)


def share_positive(draws):
    return (draws > 0).mean(axis=1)


def namespace():
    """What the calls may use. They are strings, so that a fixture can hold the ones that it was made with."""
    names = {name: getattr(pacregistry, name) for name in pacregistry.__all__}
    reports = []
    return names | {
        "S": SETTING,
        "triang": stats.triang,
        "repeated": pacregistry.measure_tail(
            share_positive, 8, particles=16, steps=2, repeats=2, progress=reports.append
        ),
        "progress": reports[0],
        "PAIR": PAIR,
        "LOSSES": LOSSES,
        "VOTES": (PREDICTIONS, LABELS),
        "inf": math.inf,
        "tail": pacregistry.measure_tail(share_positive, 8, particles=16, steps=2),
        "prior": RiskPrior([0.05, 0.1, 0.12, 0.4], [0.01, 0.2, 0.3, 0.49]),
        "kinked": Bound(
            "kinked",
            D="abs(t - 1)/2",
            b="Piecewise((x, x < 1/2), (x + 1/10, True)) + max(d, k/n) + loggamma(2 + d) + exp(-n)",
            parameters=[Parameter("k", 0, 3, closed="both", kind="uniform")],
            min_n=2,
            max_loss=4,
        ),
        "trusting": Bound(
            "trusting",
            D="t*log(t)",
            b=symbols.x
            + TrustedFunction("root", np.sqrt, domain=(0, math.inf), monotone="increasing")(
                (symbols.d + log(symbols.n / symbols.delta)) / symbols.n
            ),
        ),
        "falling": Bound("falling", D="sqrt(t)", b="x + d*exp(-d)"),
        "invalid": Bound("invalid", D="t*log(t)", b="x + 2*(d + log(1/delta))/n"),
        "stitched": Bound(
            "stitched",
            D="t*log(t)",
            b="x + (d + log(ceil(log2(n) + 1)/delta))/lam + lam/(8*n)",
            parameters=[Parameter("lam", 0, "2*n")],
        ),
        "squares": LossBound(
            "squares", b="x + m2 + 2*(d + log(1/delta))/n", statistics=[Statistic("m2", "loss**2")]
        ),
        "discrete": (Categorical(PAIR[0]), Categorical(PAIR[1])),
        "gaussians": (DiagonalGaussian([0.1, -0.3], 0.8), DiagonalGaussian([0.0, 0.0], 1.0)),
    }


def calls():
    for name in pacregistry.names():
        spec = GIVEN.get(name, name)
        yield f"get({name!r})"
        yield f"certify({spec!r}, 0.1, divergence=PAIR, **S)"
    for spec in ("catoni:lam=0.01", "mcallester", "maurer", "renyi:alpha=2", "total-variation", "thiemann"):
        yield f"least_bound({spec!r}, 0.3, log_mass=-20, **S)"
        yield f"requirement({spec!r}, 0.2, 0.1, **S)"
        yield f"optimal_posterior({spec!r}, prior, **S)"
    for name in pacregistry.names("losses"):
        yield f"certify_losses({name!r}, LOSSES, PAIR[0], delta=0.05)"
    for name in pacregistry.names("vote"):
        yield f"certify_vote({name!r}, *VOTES, PAIR[0], delta=0.05)"
    yield from """
        get("catoni:lam=0.01")
        kinked
        trusting
        prior
        discrete
        gaussians
        RiskPrior.random_clusters(10, 3)
        RiskPrior.from_losses([[0, 1, 0, 0], [1, 1, 0, 0]])
        certify(kinked, 0.7, divergence=0.25, assume=True, **S)
        certify(trusting, 0.1, kl=3, assume=True, **S)
        certify("maurer", [0.02, 0.1], kl=[180, 3], mc_samples=10**5, mc_delta=0.01, choices=3, **S)
        certify("renyi:alpha=1.5", 0.1, divergence=gaussians, **S)
        check("mcallester")
        check(falling)
        audit("pinsker")
        audit(invalid)
        coverage("mcallester", [0.5, 0.4], n=20, delta=0.5)
        coverage("maurer", [0.5, 0.4], n=20, delta=0.5, posterior="gibbs", beta=5, trials=200)
        derive("catoni")
        diagnose("maurer", prior, 0.06, **S)
        lower_limit("maurer", prior, **S)
        requirement("catoni", 0.0165, 0.015, n=60000, delta=0.035)
        requirement("maurer", [0.01, 0.05], 0.1, sufficient=True, **S)
        b_min("mcallester", [0.1, 0.3], 0.999, **S)
        q_bar("mcallester", 0.0165, 0.015, n=60000, delta=0.035)
        log_sufficient_mass("pinsker", 0.01, 0.1, **S)
        sample_size("maurer", 0.02, 0.03, kl=180, delta=0.05)
        max_divergence("catoni", 0.02, 0.1, **S)
        max_risk("renyi:alpha=2", 0.1, renyi=3, **S)
        mc_sample_size("maurer", 0.02, 0.05, kl=10, mc_delta=0.01, **S)
        objective("maurer", **S)
        parameter_grid("catoni", **S)
        holdout_bound(0.1, method="binomial", **S)
        holdout_bound([0.1, 0.2], method="hoeffding", **S)
        kl_inverse([0, 0.1], 0.01, side="lower")
        kl_divergence(*gaussians)
        renyi_divergence(*PAIR, 0.5)
        divergence("zcp", *PAIR, **S)
        compare(["maurer", "mcallester"], [0.12, 0.2], 0.1, **S)
        compare_b_min(["maurer"], 0.2, log_mass=-10, **S)
        coverage_table(coverage("mcallester", [0.5], n=10, delta=0.5))
        plugins()[0]
        stitched
        squares
        tail
        certify_losses(squares, LOSSES, delta=0.05)
        certify("maurer", 0.6, kl=40, loss_range=(0, 25), **S)
        certify_compressed(0.1, bits=300, **S)
        certify_table({"risk": [0.1, 0.2], "kl": [5, 50]}, ["maurer", "pinsker"], joint=True, **S)
        losses_table(LOSSES, delta=0.05)
        vote_table(*VOTES, delta=0.05)
        optimal_posterior("maurer", RiskPrior([-2, 1], loss_range=(-5, 25)), **S)
        prove("pinsker")
        prove("germain")
        dominates("maurer", "pinsker")
        tightest(["pinsker", "quadratic"], [0.01, 0.4], [20], **S)
        b_min_interval("maurer", 0.2, 0.999, **S)
        log_q_bar_interval("maurer", 0.2, 0.1, **S)
        dominates("pinsker", "maurer")
        prove(invalid)
        versus("maurer", "pinsker")
        proof_table([prove("pinsker")])
        derivation_table(derive("mcallester"))
        tail.certify("maurer", drawn=True, **S)
        repeated.spread(0.2)
        progress
        optimal_posterior("maurer", tail.prior, **S)
        RiskPrior.from_distribution(triang(0.3), atoms=16)
        RiskPrior.from_distribution(triang(0.3), side="lower", atoms=16)
        Premise(get("pinsker"))
        get("fquad")
        Bound("small", D="KL", b="klinv(x, K)", where={"K": "(KL + log(20/delta))/n"}, max_n=100)
        certify(Bound.from_comparator("squared", "2*(x - p)^2"), 0.1, kl=3, n=100, delta=0.05)
        certify(Bound.from_divergence("chi", "t^2").set(lam=10, c=60), 0.1, divergence=9, **S)
        kl_divergence([0.5, 0.5], [1e-30, 1e-30], partial=True)
        lower_envelope(0.1, kl=3, **S)
        lower_envelope_log_q_bar(0.2, 0.1, **S)
        compare(["maurer"], 0.2, 0.1, envelope=True, **S)
        verify(certify("maurer", 0.1, kl=3, **S).to_json())
    """.strip().split("\n        ")


FILES = {
    "runs.csv": "name,risk,kl,n\nsmall,0.1,5,5000\nlarge,0.02,180,30000\n",
    "trees.csv": "tree,risk\na,0.1\nb,0.12\nc,0.3\n",
    "losses.json": json.dumps({"losses": LOSSES.tolist()}),
    "votes.json": json.dumps({"predictions": PREDICTIONS.tolist(), "labels": LABELS.tolist()}),
}
COMMANDS = [
    "compare -n 60000 --delta 0.035 --target 0.015 -r 0.0165",
    "compare -n 60000 --delta 0.035 --log-mass -100 -r 0.02 --bound maurer",
    "certify runs.csv --delta 0.04 --mc-samples 150000 --mc-delta 0.01",
    "certify runs.csv --delta 0.05 --joint --bound maurer --bound pinsker --test-risk 0.1 --test-n 500",
    "certify --risk 0.02 --kl 180 -n 30000 --delta 0.05",
    "prior trees.csv -n 5000 --delta 0.05 --target 0.11 --bound maurer",
    "prior trees.csv -n 5000 --delta 0.05 --target 0.11 --bound maurer --masses",
    "plan --target 0.03 --risk 0.02 --kl 180 --delta 0.05 --bound maurer",
    "list",
    "show catoni",
    "plugins",
    "check mcallester",
    "audit pinsker",
    "coverage mcallester --risks 0.5 -n 10 --delta 0.5",
    "derive catoni",
    "prove pinsker germain",
    "versus maurer pinsker",
    "tightest -n 10000 --delta 0.05 --risk 0.01,0.45 --kl 10,1000 --bound pinsker --bound quadratic",
    "compare -n 60000 --delta 0.035 --target 0.015 -r 0.0165 --bound maurer --certified",
    "certify --risk 0.1 --bits 300 -n 5000 --delta 0.05",
    "losses losses.json --delta 0.05",
    "vote votes.json --delta 0.05",
    "certify --test-risk 0.1 --test-n 1000 --delta 0.05",
    "tightest -n 100,1000 --delta 0.05 --risk 0.1 --kl 10 --bound maurer --bound pinsker --envelope",
]
SAVE_WEIGHTS = "prior trees.csv -n 500 --delta 0.05 --bound maurer --save-weights weights.csv"
