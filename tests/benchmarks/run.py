"""Times the product beside each baseline, checks that they agree, and prints the ratios.

python tests/benchmarks/run.py [WORD...]     runs the rows whose section or work holds one of the words

Each rows_*.py file has a function `rows` that yields a `Row` for each figure. The output is the tables of
docs/performance.md.
"""

import importlib
import os
import platform
import sys
from pathlib import Path

from timing import SECTIONS


def main(words):
    # One thread, so that processor time is the time that a user waits. It is read when numpy is imported.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    tables, missed = {title: [] for title in SECTIONS}, []
    for path in sorted(Path(__file__).parent.glob("rows_*.py")):
        for row in importlib.import_module(path.stem).rows():
            if not words or any(word in f"{row.section} {row.work}" for word in words):
                if (value := row.measure()) >= row.limit:
                    missed.append(row.work)
                # Runs differ by more than a third digit would suggest.
                figure = f"{float(f'{value:.2g}'):,g} {row.unit}"
                tables[row.section].append(f"| {row.work} | {figure} | {row.baseline} |")
                print(tables[row.section][-1], file=sys.stderr)
    print(f"Python {platform.python_version()}, {platform.machine()}")
    for title, lines in tables.items():
        if lines:
            print(f"\n## {title}\n\n| work | result | compared with |\n|---|---|---|", *lines, sep="\n")
    if missed:
        sys.exit(f"These missed their goal: {'; '.join(missed)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
