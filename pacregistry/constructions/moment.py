"""An upper bound on a convex comparator's moment, by branch and bound.

    I(n) = sup over p of the sum over k of C(n, k) p^k (1 - p)^(n - k) exp(n Delta(k/n, p)).

The range of p is cut into cells, and for each cell the range of k into blocks. On a block, log C(n, k), log p
and log(1 - p) are below their tangents. With the tangents in their place, a term is convex in k and in p. So
the trapezoid rule bounds a block's sum, and the two ends of a cell bound the total on that cell.

Delta need not be defined at p = 0. On the cell that ends there, interval arithmetic bounds Delta - kl, and
the terms of kl's own moment do not depend on p. That is also exact where Delta is kl, and tangents are poor.
p above 1/2 is handled as p below 1/2 for Delta(1 - x, 1 - p), where floats resolve the distance from the end.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy

from pacregistry import margins
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting
from pacregistry.atoms.kl import kl
from pacregistry.atoms.relative_entropy import relative_entropy
from pacregistry.constructions.comparator import OPEN_UNIT, Comparator, p
from pacregistry.evaluation.backends.float_intervals import FloatInterval, float_enclosure
from pacregistry.evaluation.backends.intervals import truth_on
from pacregistry.evaluation.backends.rounding_error import value_and_rounding_error
from pacregistry.evaluation.derivatives import as_piecewise
from pacregistry.hints import Floats, Integers, Mask
from pacregistry.inequalities.realness import NOT_NUMBERS
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import as_affine, exact_subs, subexpressions, with_arguments
from pacregistry.inequalities.samples import float_values
from pacregistry.symbols import x

# Cells are even in the angle arcsin(sqrt(p)), on which the binomial law has the same spread everywhere.
_FIRST_CELLS, _FIRST_BLOCKS = 16, 32
# A block whose sum is below e^-18 of the moment is cut no further. Ten thousand such add 2e-4 to log I.
_NEGLIGIBLE = -18.0
# Few blocks cost only numpy's overhead, so they are cut finer. Many are taken in batches that fit the cache.
_FEW_BLOCKS, _BATCH = 600, 16_000
# The search stops here, after about a minute, with an upper bound that is less tight.
_MOST_BLOCKS = 1e8
# An end cell is not cut below this p, near which floats underflow.
_SMALLEST_RISK = 1e-290
_KL_TERMS = (x, sympy.log(x), sympy.log(p)), (1 - x, sympy.log(1 - x), sympy.log(1 - p))


@dataclass(frozen=True)
class _Half:
    """Delta or its reflection, for p up to 1/2, with Delta - kl for x = 0, for 0 < x < 1 and for x = 1."""

    formula: sympy.Expr
    excesses: tuple[sympy.Expr, ...]
    resembles_kl: bool


def _in_logarithms(node: sympy.Expr) -> sympy.Expr:
    node = with_arguments(node, [_in_logarithms(argument) for argument in node.args])
    if node.func is kl:
        u, v = node.args
        return _in_logarithms(relative_entropy(u, v) + relative_entropy(1 - u, 1 - v))
    return node.written_out() if node.func is relative_entropy else node


def _branches_minus_kl(node: sympy.Expr, own_kl: sympy.Expr, region: Region) -> sympy.Expr:
    """The difference, with each logarithm of kl collected in each branch, so that equal terms cancel."""
    for choice in subexpressions(node, sympy.Piecewise)[:1]:
        pieces = [(value, test) for value, test in choice.args if truth_on(test, region.box) is not False]
        branches = [
            (_branches_minus_kl(exact_subs(node, {choice: value}), own_kl, region), test)
            for value, test in pieces
        ]
        return (
            branches[0][0]
            if truth_on(branches[0][1], region.box)
            else sympy.Piecewise(*branches, evaluate=False)
        )
    if node.has(*NOT_NUMBERS):
        return sympy.oo
    rest, collected = region.normal_form(node) - region.normal_form(own_kl), sympy.S.Zero
    for logarithm in (term for _, *terms in _KL_TERMS for term in terms):
        if line := as_affine(rest, logarithm):
            rest, collected = line[1], collected + sympy.factor(line[0]) * logarithm
    return collected + (sympy.factor(rest) if not rest.has(x) and rest.is_rational_function(p) else rest)


@lru_cache(maxsize=256)
def _halves(comparator: Comparator) -> list[_Half]:
    region, halves = comparator.prover(OPEN_UNIT).region, []
    for formula in (comparator.formula, exact_subs(comparator.formula, {x: 1 - x, p: 1 - p})):
        excesses = []
        for risk in (sympy.S.Zero, x, sympy.S.One):
            ours, own_kl = (_in_logarithms(exact_subs(u, {x: risk})) for u in (formula, kl(x, p)))
            excesses.append(_branches_minus_kl(as_piecewise(ours), own_kl, region))
        inner = [excesses[1], *(piece.expr for u in excesses[1].atoms(sympy.Piecewise) for piece in u.args)]
        halves.append(_Half(formula, tuple(excesses), any(not u.has(sympy.log(p)) for u in inner)))
    return halves


@dataclass(frozen=True)
class _RiskCells:
    """Cells of one half, with their blocks.

    Attributes:
        angles: A row for the lower ends of the cells, and one for the upper.
        settled: For each cell, the log of an upper bound on the blocks that are cut no further.
        owner: The cell of each block, in increasing order.
        counts: A row for the first k of each block, and one for the last.
    """

    half: _Half
    angles: Floats
    settled: Floats
    owner: Integers
    counts: Integers

    def select(self, cells: Mask, blocks: Mask | bool = True) -> "_RiskCells":
        kept = cells[self.owner] & blocks
        owner = (np.cumsum(cells) - 1)[self.owner[kept]]
        return _RiskCells(self.half, self.angles[:, cells], self.settled[cells], owner, self.counts[:, kept])

    def total(self, logs: Floats) -> Floats:
        """The log of each cell's sum, from the logs of its blocks."""
        shift = np.full(self.settled.size, -np.inf)
        np.maximum.at(shift, self.owner, logs)
        shift = np.where(np.isfinite(shift), shift, 0.0)
        return np.asarray(
            shift + np.log(np.bincount(self.owner, np.exp(logs - shift[self.owner]), shift.size))
        )

    def cut(self, pieces: int) -> "_RiskCells":
        first, length = self.counts[0][:, None], np.diff(self.counts, axis=0).T + 1
        starts = first + length * np.arange(pieces + 1) // pieces
        is_filled = starts[:, 1:] > starts[:, :-1]
        counts = np.stack([starts[:, :-1][is_filled], starts[:, 1:][is_filled] - 1])
        owner = np.repeat(self.owner, is_filled.sum(axis=1))
        cuts = np.linspace(self.angles[0], self.angles[1], pieces + 1)
        owners = (owner + self.settled.size * np.arange(pieces)[:, None]).ravel()
        angles = np.stack([cuts[:-1].ravel(), cuts[1:].ravel()])
        return _RiskCells(self.half, angles, np.tile(self.settled, pieces), owners, np.tile(counts, pieces))


class _Sums:
    """Bounds on the log of each block's sum, at one n and one setting of the parameters."""

    def __init__(self, setting: Setting, size: int) -> None:
        from scipy.special import gammaln, xlogy

        k = np.arange(size + 1)
        self.setting, self.size, log_factorial = setting, size, gammaln(k + 1)
        self.log_binomial = log_factorial[-1] - log_factorial - log_factorial[::-1]
        # The partial sums of the terms of kl's moment.
        entropy = xlogy(k, k / size) + xlogy(size - k, 1 - k / size)
        self.kl_moment = np.append(0.0, np.cumsum(np.exp(self.log_binomial + entropy)))

    def upper(self, cells: _RiskCells) -> Floats:
        """A row for each end of the cell. On the cell, the sum is below the chord of their exponentials."""
        ends = np.sin(cells.angles[:, cells.owner]) ** 2
        logs = self._by_tangents(cells.half, cells.counts, ends)
        logs[:, ends[0] == 0] = np.inf
        rows = np.flatnonzero((ends[0] == 0) | cells.half.resembles_kl)
        constant = self.by_intervals(cells.half, cells.counts[:, rows], ends[:, rows])
        logs[:, rows] = np.where(constant < logs[:, rows].max(axis=0), constant, logs[:, rows])
        return logs

    def _by_tangents(self, half: _Half, counts: Integers, ends: Floats) -> Floats:
        size, k, middle = self.size, counts[:, None], ends.mean(axis=0)
        touching = np.minimum(counts.sum(axis=0) // 2, size - 1)
        binomial = self.log_binomial[touching] + (k - touching) * np.log((size - touching) / (touching + 1))
        errors = k * (np.log(middle) + (ends - middle) / middle)
        successes = (size - k) * (np.log1p(-middle) - (ends - middle) / (1 - middle))
        value, error = value_and_rounding_error(half.formula, self.setting | {"x": k / size, "p": ends})
        # Where rounding could flip a comparison the error is infinite, though a convex formula is continuous.
        error = np.where(np.isfinite(error), error, margins.SUMMATION * (1 + np.abs(value)))
        logs = binomial + (errors + successes) * (1 - margins.ROUNDING) + size * (value + error)
        logs = np.where(np.isnan(logs), np.inf, logs)
        return np.asarray(np.logaddexp(*logs) + np.log((counts[1] - counts[0] + 1) / 2))

    def by_intervals(self, half: _Half, counts: Integers, ends: Floats) -> Floats:
        excess = np.empty(counts.shape[1])
        kinds = np.sign(counts[0]) + (counts[0] == self.size)
        for kind in np.unique(kinds):
            rows = kinds == kind
            cell = {x: FloatInterval(*counts[:, rows] / self.size), p: FloatInterval(*ends[:, rows])}
            excess[rows] = wide.narrow(float_enclosure(half.excesses[kind], cell, self.setting).high)
        excess += np.where(np.isfinite(excess), margins.ROUNDING * np.abs(excess), 0.0)
        logs = np.log(self.kl_moment[counts[1] + 1] - self.kl_moment[counts[0]]) + self.size * excess
        return np.where(np.isnan(logs), np.inf, logs)

    def lower(self, cells: _RiskCells) -> Floats:
        """At the middle of the cell, by Jensen's inequality. It decides only when to stop."""
        middle, k = np.sin(cells.angles.mean(axis=0))[cells.owner] ** 2, cells.counts.mean(axis=0)
        value = float_values(cells.half.formula, self.setting | {"x": k / self.size, "p": middle})
        logs = self.log_binomial[cells.counts].mean(axis=0) + k * np.log(middle)
        logs += (self.size - k) * np.log1p(-middle) + self.size * value
        return np.where(np.isnan(logs), -np.inf, logs + np.log(cells.counts[1] - cells.counts[0] + 1))


def _first_cells(half: _Half, size: int) -> _RiskCells:
    """k = 0 and k = n are blocks of their own, since the intervals have other formulas there."""
    spread = size * np.sin(np.linspace(0, math.pi / 2, _FIRST_BLOCKS)) ** 2
    starts = np.unique([0, 1, *spread.astype(int), size, size + 1])
    counts = np.tile([starts[:-1], starts[1:] - 1], _FIRST_CELLS)
    cuts = np.linspace(0, np.nextafter(math.pi / 4, 1) * (1 + margins.ROUNDING), _FIRST_CELLS + 1)
    owner = np.repeat(np.arange(_FIRST_CELLS), starts.size - 1)
    return _RiskCells(half, np.stack([cuts[:-1], cuts[1:]]), np.full(_FIRST_CELLS, -np.inf), owner, counts)


@np.errstate(all="ignore")
def log_moment(comparator: Comparator, setting: Setting, tolerance: float) -> float:
    """An upper bound on log I(n), within the tolerance. It is infinite if none is shown near an end of p."""
    size = int(wide.narrow(setting["n"]))
    sums, pending = _Sums(setting, size), [_first_cells(half, size) for half in _halves(comparator)]
    for cells in pending:
        single = np.tile(np.unique(cells.counts), (2, 1))
        at_end = np.broadcast_to([[0.0], [_SMALLEST_RISK]], single.shape)
        if (sums.by_intervals(cells.half, single, at_end) == np.inf).any():
            return math.inf
    lower, upper, work = max(cells.total(sums.lower(cells)).max() for cells in pending), -math.inf, 0
    while pending:
        cells = pending.pop()
        logs, work = sums.upper(cells), work + cells.owner.size
        lower = max(lower, cells.total(sums.lower(cells)).max())
        totals = np.logaddexp(cells.settled, np.maximum(*map(cells.total, logs)))
        is_open = ~(totals <= lower + tolerance + margins.SUMMATION * abs(lower)) & (work < _MOST_BLOCKS)
        width = np.diff(np.sin(cells.angles) ** 2, axis=0)[0]
        is_open &= width > np.maximum(_SMALLEST_RISK, margins.ROUNDING * cells.angles[1] ** 2)
        upper = max(upper, totals[~is_open].max(initial=-math.inf))
        is_small = logs.max(axis=0) < lower + _NEGLIGIBLE
        settled = np.logaddexp(cells.settled, cells.total(np.where(is_small, logs.max(axis=0), -np.inf)))
        cells = _RiskCells(cells.half, cells.angles, settled, cells.owner, cells.counts).select(
            is_open, ~is_small
        )
        pending += _next_batches(cells, totals[is_open])
    # The terms of each logarithm are as large as n log n.
    return float(upper + 10 * margins.ROUNDING * (abs(upper) + size * (1 + math.log(size))))


def _next_batches(cells: _RiskCells, totals: Floats) -> list[_RiskCells]:
    """The cells cut finer. Those with the highest upper bounds come last, so that they are taken first."""
    if cells.owner.size <= _BATCH // 4 or totals.size == 1:
        return [cells.cut(4 if cells.owner.size < _FEW_BLOCKS else 2)] if totals.size else []
    is_high = np.argsort(np.argsort(totals)) >= totals.size // 2
    return [
        batch for part in (~is_high, is_high) for batch in _next_batches(cells.select(part), totals[part])
    ]
