import os
import shlex

import pytest
from hypothesis import HealthCheck, settings

from pacregistry.bounds.registry import lookup
from pacregistry.cli import main

_COMMON = {
    "database": None,
    "deadline": None,
    "suppress_health_check": list(HealthCheck),
    "print_blob": False,
}
settings.register_profile("quick", max_examples=8, derandomize=True, **_COMMON)
settings.register_profile("long", max_examples=int(os.environ.get("EXAMPLES", 500)), **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
os.environ.setdefault("MPLBACKEND", "Agg")
# The workers already fill the cores. Set here, this reaches them before they import numpy or torch.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Tables fit the terminal, and pytest's workers are told its width.
os.environ.pop("COLUMNS", None)
# The tutorials load these plugins from files, and an installed copy would repeat a name.
os.environ["PACREGISTRY_DISABLE"] = "pacregistry-hellinger,pacregistry-one-sided"


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder, checks its exit status, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    lookup.plugins()
    monkeypatch.setattr(lookup, "_loaded", dict(lookup._loaded))

    def run(line, status=0):
        capsys.readouterr()
        code = main(shlex.split(line))
        printed = capsys.readouterr()
        assert code == status, printed
        return printed

    return run
