"""The table of a bound's failure rates."""

from dataclasses import asdict

from pacregistry.auditing.frequencies import Coverage, Rate
from pacregistry.reports import rounding
from pacregistry.reports.table import Table


def _kind(rate: Rate) -> float | str | None:
    if rate.failure in (0, 1):
        return rate.failure
    return "rare" if rate.probability * rate.failure < 1e-9 else None


def _runs(rates: tuple[Rate, ...]) -> list[list[Rate]]:
    """Neighbouring events that fail always, never or almost never share a line."""
    runs: list[list[Rate]] = []
    for rate in rates:
        if runs and rate.low == rate.high and _kind(rate) is not None and _kind(rate) == _kind(runs[-1][-1]):
            runs[-1].append(rate)
        else:
            runs.append([rate])
    return runs


def coverage_table(result: Coverage) -> Table:
    """The long-run failure rate, beside the rates given the observed risk and given the chosen predictor."""
    method = "exact" if result.exact else f"{result.trials} simulated samples, seed {result.seed}"
    header = ["given", "its probability", "failure rate", *["95% interval"] * (not result.exact)]
    table = Table(
        f"Failure rates of {result.bound.spec}: n = {result.n}, delta = {result.delta:g} ({method})", header
    )
    groups = (
        ("nothing", (result.overall,)),
        ("observed risk", result.by_risk),
        ("predictor", result.by_predictor),
    )
    shown = Table("")
    for name, rates in groups:
        table.rows += [{"condition": name, **asdict(rate), "exact": result.exact} for rate in rates]
        for run in _runs(rates):
            ends = dict.fromkeys(f"{rate.given:.6g}" for rate in (run[0], run[-1]) if rate.given is not None)
            chance = sum(rate.probability for rate in run)
            texts = [
                f"{name} {' to '.join(ends)}" if ends else "nothing (long run)",
                rounding.significant(chance, digits=4),
                rounding.significant(
                    sum(rate.probability * rate.failure for rate in run) / chance
                    if len(run) > 1
                    else run[0].failure,
                    digits=4,
                ),
                (
                    f"{rounding.significant(run[0].low, rounding.DOWN, 3)} to "
                    f"{rounding.significant(run[0].high, rounding.UP, 3)}"
                ),
            ]
            shown.add({}, dict(zip(header, texts, strict=False)))
    table.cells = shown.cells
    table.notes = [
        "Only the long-run rate is limited by delta. Given what was observed, the rate can be anything."
    ]
    return table
