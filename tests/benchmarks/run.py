"""Times the product beside each baseline, checks that they agree, and prints the ratios.

python tests/benchmarks/run.py [WORD...]     runs the rows whose names hold one of the words

Each rows_*.py file has a function `rows` that yields a name, a unit, and a function that measures it.
"""

import importlib
import os
import platform
import sys
from pathlib import Path

from tabulate import tabulate


def main(words):
    # One thread, so that processor time is the time that a user waits. It is read when numpy is imported.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    results = []
    for path in sorted(Path(__file__).parent.glob("rows_*.py")):
        for name, unit, measure in importlib.import_module(path.stem).rows():
            if not words or any(word in name for word in words):
                results.append([name, f"{float(f'{measure():.3g}'):g} {unit}"])
                print(*results[-1], sep="; ", file=sys.stderr)
    print(f"Python {platform.python_version()}, {platform.machine()}\n")
    print(tabulate(results, ["work", "measured"], "github"))


if __name__ == "__main__":
    main(sys.argv[1:])
