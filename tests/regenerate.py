"""Computes the reference tables in tests/data again, with the oracle, from their input columns.

python tests/regenerate.py            prints each table's largest difference, and fails if one is too large
python tests/regenerate.py FOLDER     also writes the tables there, with the new values
"""

import csv
import json
import sys
from pathlib import Path

import oracle

DATA = Path(__file__).parent / "data"
# Results are compared as floats, and a root is found to 1e-15.
TOLERANCE = 1e-14


def _two_atoms(row):
    return oracle.named(row["bound"]), float(row["r"]), {"n": float(row["n"]), "delta": float(row["delta"])}


def kl_inverse(row):
    return oracle.klinv(float(row["x"]), float(row["c"]))


def b_min(row):
    bound, r, setting = _two_atoms(row)
    return oracle.two_atoms(bound, 0, r, float(row["log_mass"]), **setting)


def log_q_bar(row):
    bound, r, setting = _two_atoms(row)
    return oracle.least_log_mass(bound, 0, r, float(row["target"]), **setting)


def log_sufficient_mass(row):
    bound, r, setting = _two_atoms(row)
    return oracle.least_log_mass(bound, r, 1, float(row["target"]), **setting)


def finite_prior(row):
    bound = oracle.named(row["bound"])
    return oracle.finite_prior(bound, row["risks"], row["log_weights"], n=row["n"], delta=row["delta"])


# Each table's column of results, and what computes one of them.
TABLES = {
    "kl_inverse.csv": ("upper", kl_inverse),
    "b_min.csv": ("b_min", b_min),
    "log_q_bar.csv": ("log_q_bar", log_q_bar),
    "log_sufficient_mass.csv": ("log_sufficient_mass", log_sufficient_mass),
    "finite_priors.json": ("minimum", finite_prior),
}


def read(path):
    with path.open() as stream:
        return json.load(stream) if path.suffix == ".json" else list(csv.DictReader(stream))


def write(path, rows):
    with path.open("w", newline="") as stream:
        if path.suffix == ".json":
            stream.write("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n")
        else:
            writer = csv.DictWriter(stream, rows[0], lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


def recomputed(name, rows):
    """The rows with the oracle's results, and the largest relative difference from the stored ones."""
    column, compute = TABLES[name]
    fresh = [row | {column: float(compute(row))} for row in rows]
    pairs = [(float(old[column]), new[column]) for old, new in zip(rows, fresh, strict=True)]
    # A difference that involves an infinity is NaN, and counts as total.
    return fresh, max((min(1, abs(a - b) / max(abs(a), abs(b))) for a, b in pairs if a != b), default=0.0)


def main(folder=None):
    worst = 0.0
    for name in TABLES:
        rows, difference = recomputed(name, read(DATA / name))
        print(f"{name}: {len(rows)} rows, largest relative difference {difference:.2g}", flush=True)
        worst = max(worst, difference)
        if folder:
            write(Path(folder) / name, rows)
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
