"""The numbers printed in the paper, beside the same numbers recomputed."""

import math
from typing import NamedTuple

import pacregistry
from pacregistry import RiskPrior
from pacregistry.hints import Reals
from pacregistry.reports import Table
from pacregistry_bounds import catoni_formulas as catoni
from pacregistry_bounds.paper.exhibit import LOG_10, Exhibit, scientific
from pacregistry_bounds.paper.setting import CLASSES, DELTA, QUOTED_R, SETTING, TARGET, N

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


def _agrees(printed: str, log_value: float) -> bool:
    """Whether exp(log_value) is within one unit of the last printed digit. The paper sometimes truncates."""
    mantissa, _, exponent = printed.removeprefix("< ").partition("e")
    scaled = log_value - int(exponent or 0) * LOG_10
    if printed.startswith("<"):
        return scaled < math.log(float(mantissa))
    last_digit = 10.0 ** -len(mantissa.partition(".")[2])
    # A value that is far too large could overflow the exponential.
    return scaled < 10 and abs(math.exp(scaled) - float(mantissa)) < last_digit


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
            "recomputed": value,
            "agrees": "yes" if _agrees(printed, math.log(value)) else "NO",
            "tighter": tighter,
        }
        table.add(row, {key: str(item) for key, item in row.items()} | {"recomputed": f"{value:.6f}"})
    wins = sum(row["tighter"] == "test bound" for row in table)
    text = (
        "Each test bound is klinv(test score, log(1/0.035)/m), for m held-out examples. The PAC-Bayes "
        f"certificates are those of Perez-Ortiz et al. 2021, as the paper lists them. The test bound is "
        f"tighter in {wins} of {len(table)} cases."
    )
    return Exhibit("table_1", "Table 1", text, table)


def _log_appendix_d_estimate(r: float, clusters: int) -> float:
    """The log of appendix D's estimate of the prior mass on risks up to r."""
    items = CLASSES * clusters
    return math.log(r * items) + r * items * math.log(items) - (1 - r) * items * math.log(CLASSES)


def _log_mass_up_to(prior: RiskPrior, r: float) -> float:
    return float(prior.log_mass_below(r, inclusive=True))


class _Entry(NamedTuple):
    """A quantity, the log of its recomputed value, the paper's value if it prints one, and any erratum."""

    quantity: str
    log_value: float
    printed: str = ""
    erratum: str = ""


def _from_value(quantity: str, value: Reals, printed: str = "", erratum: str = "") -> _Entry:
    return _Entry(quantity, math.log(value), printed, erratum)


def _two_priors() -> list[_Entry]:
    two, one = (
        pacregistry.optimal_posterior("catoni:lam=0.01", RiskPrior(risks), n=500, delta=0.05).value
        for risks in ([0, 0.5], [0.1])
    )
    return [
        _from_value("Two predictors of risk 0 and 1/2: best bound", two, "0.062"),
        _from_value("One predictor of risk 0.1: best bound", one, "0.155"),
    ]


def _section_5() -> list[_Entry]:
    coldest, hottest = catoni.temperature_window(TARGET, **SETTING)
    window = "The printed formulas contain an undefined F, which should be G, and lambda_max has wrong signs."
    log_q_bar = float(pacregistry.log_q_bar("catoni", 0.01, TARGET, **SETTING))
    return [
        _from_value("Smallest reachable target", catoni.least_target(**SETTING)),
        _from_value("Threshold r", catoni.threshold(TARGET, **SETTING), "0.009714"),
        _from_value("Temperature at the threshold", catoni.threshold_temperature(**SETTING)),
        _from_value("Asymptotically best temperature", catoni.best_temperature(TARGET, n=N)),
        _from_value("Temperature window: lambda_min", coldest, erratum=window),
        _from_value("Temperature window: lambda_max", hottest, erratum=window),
        _Entry("Q_max", float(catoni.log_q_bar_max(TARGET, **SETTING))),
        _Entry("Q-bar at r = 0.01", log_q_bar, "5.3e-11", "Truncated; it rounds to 5.4e-11."),
    ]


def _theorem_3(alpha: float) -> list[_Entry]:
    r, log_mass = catoni.theorem_3(alpha, TARGET, **SETTING)
    risk = _from_value(f"Theorem 3 at alpha = {alpha}: r", r)
    mass = _Entry(f"Theorem 3 at alpha = {alpha}: mass", float(log_mass))
    if alpha != 0.1:
        return [risk, mass]
    return [
        risk._replace(printed="0.0165", erratum="The theorem gives G/(1 - alpha)."),
        mass._replace(printed="5.3e-12", erratum="Truncated; it rounds to 5.4e-12."),
    ]


def _uninformed_priors() -> list[_Entry]:
    labels = _log_mass_up_to(RiskPrior.random_labelling(CLASSES, N), QUOTED_R)
    classes = _log_mass_up_to(RiskPrior.random_permutation(CLASSES), QUOTED_R)
    entries = [
        _Entry("Random labels: mass up to 0.0165", labels, "< 1e-50000"),
        _Entry("Random permutation of classes: mass up to 0.0165", classes, "2.8e-7"),
    ]
    for clusters, r, printed in (
        (2, QUOTED_R, "1.9e-20"),
        (2, TARGET, "1.47e-20"),
        (10, TARGET, "4.7e-96"),
        (40, TARGET, "2.45e-378"),
        (1, TARGET, ""),
    ):
        quantity = f"{clusters} cluster(s) per class, mass up to {r}"
        estimate = _log_appendix_d_estimate(r, clusters)
        exact = _log_mass_up_to(RiskPrior.random_clusters(CLASSES, clusters), r)
        erratum = "The estimate is below the exact mass, so it is not an upper bound."
        if printed:
            erratum = "The printed value is the estimate, not the exact mass."
        entries.append(_Entry(f"{quantity}: appendix D's estimate", estimate, printed))
        entries.append(_Entry(f"{quantity}: exact", exact, erratum=erratum))
    return entries


def numbers() -> Exhibit:
    table = Table("Printed and recomputed")
    theorem = [entry for alpha in (0.01, 0.1, 0.5, 0.9) for entry in _theorem_3(alpha)]
    entries = [*_two_priors(), *_section_5(), *theorem, *_uninformed_priors()]
    for quantity, log_value, printed, erratum in entries:
        verdict = "" if not printed else "yes" if _agrees(printed, log_value) else "NO"
        value = f"{math.exp(log_value):.7g}" if log_value > -10 else scientific(log_value)
        row = {"quantity": quantity, "printed": printed, "recomputed": value, "agrees": verdict}
        shown = row | {"printed": printed or "-", "erratum": erratum}
        table.add({**row, "slip": erratum, "log10_recomputed": log_value / LOG_10}, shown)
    text = (
        "A dash marks a quantity for which the paper prints no value. A printed value agrees if it is within "
        "one unit of its last digit. The recomputed values here are rounded to nearest."
    )
    return Exhibit("numbers", "The numbers in the text", text, table)


def errata() -> Exhibit:
    table = Table("Errata")
    for where, printed, correction in (
        ("Section 4.3", "Corollary 1 is read as requiring mass q below r.", "It requires mass 1 - q."),
        (
            "Section 5",
            "The endpoints of the temperature window use an undefined F, and the upper one has wrong signs.",
            "The endpoints are 1/(4n(G \u00b1 sqrt(G\u00b2 + log(delta)/(2n)))).",
        ),
        (
            "Section 5",
            "Outside the window, only a prior concentrated on risk 0 reaches the target.",
            "Even that prior misses the target.",
        ),
        (
            "Section 5",
            "Theorem 3 is quoted at r = 1.65%, with truncated masses.",
            "The recomputed values are in the previous table.",
        ),
        ("Equation (12)", "Two weights appear in each other's place.", "Exchange them."),
        (
            "Appendix D",
            "The estimate of the prior mass is presented as an upper bound.",
            "With one cluster per class, it is below the exact mass.",
        ),
    ):
        row = {"where": where, "printed": printed}
        table.add({**row, "right": correction}, row | {"correction": correction})
    return Exhibit("slips", "Errata for the paper", "This report uses the corrections throughout.", table)
