"""The paper's running example, which has the size of MNIST."""

from typing import TypedDict


class SampleKeywords(TypedDict):
    n: int
    delta: float


N, DELTA, TARGET, CLASSES = 60_000, 0.035, 0.015, 10
SETTING = SampleKeywords(n=N, delta=DELTA)
CAPTION = f"n = {N}, delta = {DELTA}, target G = {TARGET}"
QUOTED_R = 0.0165
"""The empirical risk r at which the paper quotes its prior masses."""
