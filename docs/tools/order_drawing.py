"""The proved order among the built-in bounds, as a drawing and a table for the catalogue page.

Nothing here names a bound: every arrow is a proof that `dominates` finds in the declarations.
"""

import graphlib
import html
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import mean

from order import Group, Order

INTRODUCTION = """An arrow from A to B means that A <= B is proved, for every $n$,
$\\delta$, prior and posterior. Uniform parameters are tuned, and each setting of the looser bound's fixed
parameters is matched by one of the tighter's. A given parameter takes a value that the looser bound's
conditions imply, or that every loss in $[0, 1]$ meets. Bounds with an arrow each way share a box. Where no
path joins two bounds they cross, or no rule proves the order: `pacregistry versus A B` says which.
See [finding the tightest bound](how-to/tightest.md)."""

# In pixels. A box is wide enough for the longest name in the drawing's font.
_BOX, _GAP, _LINE, _ROW = 168, 16, 16, 84

Place = tuple[float, float]
Edge = tuple[Group, Group]


@dataclass(frozen=True)
class _Bend:
    """Where an arrow passes a row. It has room of its own, so that it never runs behind a box."""

    edge: Edge
    level: int


Node = Group | _Bend


def _drawn(order: Order) -> list[Group]:
    return [group for group in order.groups if len(group) > 1 or any(group in edge for edge in order.edges)]


def _layout(order: Order) -> tuple[list[list[Node]], list[list[Node]]]:
    """The rows, with each group below all that are tighter and near its neighbours, and each arrow's path."""
    tighter = {group: [a for a, b in order.edges if b == group] for group in _drawn(order)}
    level: dict[Node, int] = {}
    for group in graphlib.TopologicalSorter(tighter).static_order():
        level[group] = max((level[a] + 1 for a in tighter[group]), default=0)
    paths: list[list[Node]] = []
    for a, b in order.edges:
        bends = [_Bend((a, b), between) for between in range(level[a] + 1, level[b])]
        level |= {bend: bend.level for bend in bends}
        paths.append([a, *bends, b])
    rows = [[node for node in level if level[node] == depth] for depth in range(max(level.values()) + 1)]
    links = [set(pair) for path in paths for pair in itertools.pairwise(path)]
    # Down, up and down again, each row is sorted by where its neighbours in the last one lie.
    for sweep in (rows, rows[::-1], rows):
        for last, row in itertools.pairwise(sweep):
            near = {node: [i for i, other in enumerate(last) if {node, other} in links] for node in row}
            row.sort(key={node: mean(near[node] or [len(last)]) for node in row}.__getitem__)
    return rows, paths


def _width(node: Node) -> float:
    return _GAP if isinstance(node, _Bend) else _BOX + _GAP


def _half_height(node: Node) -> float:
    return _LINE * ((2 if isinstance(node, _Bend) else len(node)) + 0.6) / 2


def _box(group: Group, place: Place) -> Iterator[str]:
    (x, y), half = place, _half_height(group)
    size = f'width="{_BOX}" height="{2 * half:g}"'
    yield f'<rect x="{x - _BOX / 2:g}" y="{y - half:g}" {size} rx="5" fill="#e3eef9"/>'
    for index, name in enumerate(group):
        yield f'<text x="{x:g}" y="{y - half + _LINE * (index + 1.05):g}">{html.escape(name)}</text>'


def _arrow(path: list[Node], places: dict[Node, Place]) -> str:
    """From the foot of the first box, straight down through each bend, to the top of the last."""
    tops_and_feet = (
        f"{places[node][0]:g},{places[node][1] + way * _half_height(node):g}"
        for node in path
        for way in (-1, 1)
    )
    points = " ".join(list(tops_and_feet)[1:-1])
    return f'<polyline points="{points}" fill="none" stroke="#777" marker-end="url(#tip)"/>'


def drawing(order: Order) -> str:
    """The order as SVG, the tightest at the top."""
    rows, paths = _layout(order)
    width, height = max(sum(map(_width, row)) for row in rows), _ROW * len(rows)
    places: dict[Node, Place] = {}
    for level, row in enumerate(rows):
        left = (width - sum(map(_width, row))) / 2
        for node, right in zip(row, itertools.accumulate(map(_width, row)), strict=True):
            places[node] = left + right - _width(node) / 2, _ROW * (level + 0.5)
    arrows = (_arrow(path, places) for path in paths)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
            'font-family="sans-serif" font-size="13" text-anchor="middle">',
            '<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" '
            'orient="auto"><path d="M0 0 L8 4 L0 8 z" fill="#777"/></marker>',
            *arrows,
            *(line for group in _drawn(order) for line in _box(group, places[group])),
            "</svg>\n",
        ]
    )


def _links(groups: Iterable[Group]) -> str:
    return ", ".join(" = ".join(f"[{name}](#{name})" for name in group) for group in groups)


def section(order: Order, figure: str) -> Iterator[str]:
    """The paragraphs of the catalogue page. `figure` is the path at which the page finds the drawing."""
    yield from ("## The proved order", INTRODUCTION, f"![The proved order among the bounds]({figure})")
    looser = {group: [b for a, b in order.edges if a == group] for group in order.groups}
    rows = [
        f"| {_links([group])} | {_links(looser[group])} |"
        for group in _drawn(order)
        if looser[group] or group[1:]
    ]
    yield "\n".join(["| bound | is never above |", "|---|---|", *rows])
    if alone := [group for group in order.groups if group not in _drawn(order)]:
        yield f"No order is proved for {_links(alone)}."
