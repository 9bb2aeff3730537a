"""The numbers printed in the paper, beside the same numbers recomputed."""

import math
from typing import Any

import pacregistry
from pacregistry import RiskPrior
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


def _entries() -> list[tuple[str, str, float, str]]:
    """What it is, what is printed, the log of the recomputed value, and the slip if there is one."""
    log = math.log
    example: dict[str, Any] = {"n": 500, "delta": 0.05}
    two, one = (
        pacregistry.optimal_posterior("catoni:lam=0.01", RiskPrior(r), **example).value
        for r in ([0, 0.5], [0.1])
    )
    coldest, hottest = catoni.temperature_window(TARGET, **SETTING)
    window = "The printed formulas hold an undefined F, which is G, and lambda_max has wrong signs."
    entries = [
        ("Two predictors of risk 0 and 1/2: best bound", "0.062", log(two), ""),
        ("One predictor of risk 0.1: best bound", "0.155", log(one), ""),
        ("Least reachable target", "", log(catoni.least_target(**SETTING)), ""),
        ("Threshold r", "0.009714", log(catoni.threshold(TARGET, **SETTING)), ""),
        ("Temperature at the threshold", "", log(catoni.threshold_temperature(**SETTING)), ""),
        ("Asymptotically best temperature", "", log(catoni.best_temperature(TARGET, n=N)), ""),
        ("Temperature window: lambda_min", "", log(coldest), window),
        ("Temperature window: lambda_max", "", log(hottest), window),
        ("Q-bar max", "", catoni.log_q_bar_max(TARGET, **SETTING), ""),
        (
            "Q-bar at r = 0.01",
            "5.3e-11",
            pacregistry.log_q_bar("catoni", 0.01, TARGET, **SETTING),
            "Truncated; it rounds to 5.4e-11.",
        ),
    ]
    for alpha in (0.01, 0.1, 0.5, 0.9):
        r, log_mass = catoni.theorem_3(alpha, TARGET, **SETTING)
        printed = ("0.0165", "5.3e-12") if alpha == 0.1 else ("", "")
        slips = (
            ("The theorem gives G/(1 - alpha).", "Truncated; it rounds to 5.4e-12.")
            if alpha == 0.1
            else ("", "")
        )
        entries.append((f"Theorem 3 at alpha = {alpha}: r", printed[0], log(r), slips[0]))
        entries.append((f"Theorem 3 at alpha = {alpha}: mass", printed[1], log_mass, slips[1]))
    estimate = "The printed figure is the displayed formula, not the exact mass."
    entries += [
        (
            "Random labels: mass up to 0.0165",
            "< 1e-50000",
            _mass(RiskPrior.random_labelling(CLASSES, N), 0.0165),
            "",
        ),
        (
            "Random permutation of classes: mass up to 0.0165",
            "2.8e-7",
            _mass(RiskPrior.random_permutation(CLASSES), 0.0165),
            "",
        ),
    ]
    for clusters, r, figure in (
        (2, 0.0165, "1.9e-20"),
        (2, TARGET, "1.47e-20"),
        (10, TARGET, "4.7e-96"),
        (40, TARGET, "2.45e-378"),
        (1, TARGET, ""),
    ):
        what = f"{clusters} cluster(s) a class, mass up to {r}"
        slip = (
            estimate if figure else "The displayed formula is below the exact mass, so it is no upper bound."
        )
        entries.append((f"{what}: displayed formula", figure, displayed_formula(r, clusters), ""))
        entries.append((f"{what}: exact", "", _mass(RiskPrior.random_clusters(CLASSES, clusters), r), slip))
    return entries


def numbers() -> Exhibit:
    table = Table("Printed and recomputed")
    for what, printed, log_value, slip in _entries():
        verdict = "" if not printed else "yes" if agrees(printed, log_value) else "NO"
        text = f"{math.exp(log_value):.7g}" if log_value > -10 else scientific(log_value)
        shown: dict[str, Any] = {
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
        shown: dict[str, Any] = dict(zip(("where", "printed", "right"), row, strict=True))
        table.add(shown, shown)
    return Exhibit("slips", "Slips in the paper", "This report uses the right-hand column throughout.", table)
