"""The tree stays easy to find one's way in."""

import ast
import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = [path for folder in ("pacregistry", "plugins") for path in (ROOT / folder).rglob("*.py")]


def test_no_folder_is_crowded():
    """`cli` has one file for each command, and `atoms` one for each function."""
    sizes = Counter(path.parent for path in SOURCES if path.name != "__init__.py")
    assert {folder.name for folder, size in sizes.items() if size > 15} == {"cli", "atoms"}


def type_names(path):
    for node in ast.parse(path.read_text("utf-8")).body:
        if isinstance(node, ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.target if isinstance(node, ast.AnnAssign) else node.targets[0]
            if re.match(r"_?[A-Z][a-z]", getattr(target, "id", "")):
                yield target.id


def test_no_two_types_share_a_name():
    counts = Counter(name.lstrip("_") for path in SOURCES for name in type_names(path))
    assert len(counts) > 300
    assert [name for name, count in counts.items() if count > 1] == []
