"""The numbers printed in the paper, beside the same numbers recomputed."""

import math
from typing import NamedTuple

import pacregistry
from pacregistry import RiskPrior
from pacregistry.hints import Reals
from pacregistry.reports import Table
from pacregistry_bounds import catoni_formulas as catoni
from pacregistry_bounds.paper.setting import CLASSES, DELTA, SETTING, TARGET, Exhibit, N, scientific

# Table 1: the PAC-Bayes certificate (from Perez-Ortiz et al. 2021), the test bound, the test score, and the
# number of held-out examples.
TABLE_1 = {
    "Spambase": ("0.140", "0.0941", 0.077, 1840),
    "Bioresponse": ("0.318", "0.291", 0.261, 1500),
    "Har": ("0.035", "0.0307", 0.024, 4119),
    "Electricity": ("0.223", "0.2290", 0.221, 18124),
    "Mammography": ("0.022", "0.0202", 0.015, 4473),
    "MNIST 1": ("0.034", "0.0274", 0.025, 30000),
    "MNIST FCN": ("0.0279", "0.0224", 0.0202, 30000),
    "MNIST CNN": ("0.0155", "0.0120", 0.0104, 30000),
    "CIFAR-9L-50": ("0.2901", "0.2583", 0.2518, 30000),
    "CIFAR-9L-70": ("0.2377", "0.2249", 0.2169, 18000),
    "CIFAR-13L-50": ("0.2127", "0.1973", 0.1914, 30000),
    "CIFAR-13L-70": ("0.1758", "0.1649", 0.1578, 18000),
    "CIFAR-15L-50": ("0.1954", "0.1744", 0.1688, 30000),
    "CIFAR-15L-70": ("0.1667", "0.1560", 0.1490, 18000),
}


def _last_digit(printed: str) -> float:
    return 10.0 ** -len(printed.partition("e")[0].partition(".")[2])


def agrees(printed: str, log_value: float) -> bool:
    """Whether a value is within one unit of the last printed digit. The paper sometimes truncates."""
    mantissa, _, exponent = printed.removeprefix("< ").partition("e")
    scaled = log_value - int(exponent or 0) * math.log(10)
    if printed.startswith("<"):
        return scaled < math.log(float(mantissa))
    # A value that is far too large could overflow the exponential.
    return scaled < 10 and abs(math.exp(scaled) - float(mantissa)) < _last_digit(printed)


def table_1() -> Exhibit:
    table = Table("Test bounds against PAC-Bayes certificates")
    for name, (certificate, printed, score, size) in TABLE_1.items():
        value = pacregistry.holdout_bound(score, n=size, delta=DELTA)
        tighter = "test bound" if value < float(certificate) else "PAC-Bayes"
        row = {
            "data set": name,
            "PAC-Bayes": certificate,
            "test score": score,
            "held out": size,
            "printed test bound": printed,
        }
        row |= {
            "recomputed": value,
            "agrees": "yes" if agrees(printed, math.log(value)) else "NO",
            "tighter": tighter,
        }
        table.add(row, {key: str(item) for key, item in row.items()} | {"recomputed": f"{value:.6f}"})
    wins = sum(row["tighter"] == "test bound" for row in table)
    text = (
        "Each test bound is klinv(test score, log(1/0.035)/held out). The PAC-Bayes certificates are those "
        f"of Perez-Ortiz et al. 2021, as the paper lists them. The test bound is tighter in {wins} of "
        f"{len(table)} cases."
    )
    return Exhibit("table_1", "Table 1", text, table)


def displayed_formula(r: float, clusters: int) -> float:
    """The log of appendix D's estimate of the mass on risks up to r."""
    items = CLASSES * clusters
    return math.log(r * items) + r * items * math.log(items) - (1 - r) * items * math.log(CLASSES)


def _mass(prior: RiskPrior, r: float) -> float:
    return float(prior.log_mass_below(r, inclusive=True))


class _Entry(NamedTuple):
    """A quantity, the log of its recomputed value, the paper's figure if it prints one, and any slip."""

    what: str
    log_value: float
    printed: str = ""
    slip: str = ""


def _entry(what: str, value: Reals, printed: str = "", slip: str = "") -> _Entry:
    return _Entry(what, math.log(value), printed, slip)


def _two_priors() -> list[_Entry]:
    two, one = (
        pacregistry.optimal_posterior("catoni:lam=0.01", RiskPrior(risks), n=500, delta=0.05).value
        for risks in ([0, 0.5], [0.1])
    )
    return [
        _entry("Two predictors of risk 0 and 1/2: best bound", two, "0.062"),
        _entry("One predictor of risk 0.1: best bound", one, "0.155"),
    ]


def _section_5() -> list[_Entry]:
    coldest, hottest = catoni.temperature_window(TARGET, **SETTING)
    window = "The printed formulas hold an undefined F, which is G, and lambda_max has wrong signs."
    needed = float(pacregistry.log_q_bar("catoni", 0.01, TARGET, **SETTING))
    return [
        _entry("Least reachable target", catoni.least_target(**SETTING)),
        _entry("Threshold r", catoni.threshold(TARGET, **SETTING), "0.009714"),
        _entry("Temperature at the threshold", catoni.threshold_temperature(**SETTING)),
        _entry("Asymptotically best temperature", catoni.best_temperature(TARGET, n=N)),
        _entry("Temperature window: lambda_min", coldest, slip=window),
        _entry("Temperature window: lambda_max", hottest, slip=window),
        _Entry("Q-bar max", float(catoni.log_q_bar_max(TARGET, **SETTING))),
        _Entry("Q-bar at r = 0.01", needed, "5.3e-11", "Truncated; it rounds to 5.4e-11."),
    ]


def _theorem_3(alpha: float) -> list[_Entry]:
    r, log_mass = catoni.theorem_3(alpha, TARGET, **SETTING)
    level = _entry(f"Theorem 3 at alpha = {alpha}: r", r)
    mass = _Entry(f"Theorem 3 at alpha = {alpha}: mass", float(log_mass))
    if alpha != 0.1:
        return [level, mass]
    return [
        level._replace(printed="0.0165", slip="The theorem gives G/(1 - alpha)."),
        mass._replace(printed="5.3e-12", slip="Truncated; it rounds to 5.4e-12."),
    ]


def _uninformed_priors() -> list[_Entry]:
    labels, classes = RiskPrior.random_labelling(CLASSES, N), RiskPrior.random_permutation(CLASSES)
    entries = [
        _Entry("Random labels: mass up to 0.0165", _mass(labels, 0.0165), "< 1e-50000"),
        _Entry("Random permutation of classes: mass up to 0.0165", _mass(classes, 0.0165), "2.8e-7"),
    ]
    for clusters, r, figure in (
        (2, 0.0165, "1.9e-20"),
        (2, TARGET, "1.47e-20"),
        (10, TARGET, "4.7e-96"),
        (40, TARGET, "2.45e-378"),
        (1, TARGET, ""),
    ):
        what, exact = (
            f"{clusters} cluster(s) a class, mass up to {r}",
            RiskPrior.random_clusters(CLASSES, clusters),
        )
        slip = "The displayed formula is below the exact mass, so it is no upper bound."
        if figure:
            slip = "The printed figure is the displayed formula, not the exact mass."
        entries.append(_Entry(f"{what}: displayed formula", displayed_formula(r, clusters), figure))
        entries.append(_Entry(f"{what}: exact", _mass(exact, r), slip=slip))
    return entries


def numbers() -> Exhibit:
    table = Table("Printed and recomputed")
    theorem = [entry for alpha in (0.01, 0.1, 0.5, 0.9) for entry in _theorem_3(alpha)]
    for what, log_value, printed, slip in [*_two_priors(), *_section_5(), *theorem, *_uninformed_priors()]:
        verdict = "" if not printed else "yes" if agrees(printed, log_value) else "NO"
        text = f"{math.exp(log_value):.7g}" if log_value > -10 else scientific(log_value)
        shown = {
            "quantity": what,
            "printed": printed or "-",
            "recomputed": text,
            "agrees": verdict,
            "slip": slip,
        }
        table.add(shown | {"printed": printed, "log10_recomputed": log_value / math.log(10)}, shown)
    text = (
        "A dash marks a quantity for which the paper prints no figure. A figure agrees if it is within one "
        "unit of its last printed digit. Recomputed figures here are rounded to nearest."
    )
    return Exhibit("numbers", "The numbers in the text", text, table)


def slips() -> Exhibit:
    table = Table("Slips")
    for row in (
        ("Section 4.3", "Corollary 1 is read as asking for mass q below r.", "It asks for 1 - q."),
        (
            "Section 5",
            "The window's ends use a symbol F, and the upper end has wrong signs.",
            "The ends are 1/(4n(G \u00b1 sqrt(G\u00b2 + log(delta)/(2n)))).",
        ),
        (
            "Section 5",
            "Outside the window, only a prior concentrated on risk 0 will do.",
            "Even that prior misses the target.",
        ),
        (
            "Section 5",
            "Theorem 3 is quoted at r = 1.65%, with masses cut short.",
            "The recomputed figures are above.",
        ),
        ("Equation (12)", "Two weights appear in each other's place.", "Exchange them."),
        (
            "Appendix D",
            "Its estimate is offered as an upper limit.",
            "It falls below the exact mass for one cluster a class.",
        ),
    ):
        shown = dict(zip(("where", "printed", "right"), row, strict=True))
        table.add(shown, shown)
    return Exhibit("slips", "Slips in the paper", "This report uses the right-hand column throughout.", table)
