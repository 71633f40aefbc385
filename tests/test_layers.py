import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "lombard"
# Each may import only from itself, from those before it, and from the modules beside them.
LAYERS = [
    *("acoustics", "features", "language", "search", "corpora", "analysis"),
    *("models", "training", "report", "study", "cli"),
]


def imported(path):
    """The parts of the package that a file imports from, at any depth of its code."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        yield from (name.split(".")[1] for name in names if name.startswith("lombard."))


def test_every_package_has_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)


@pytest.mark.parametrize("layer", ["", *LAYERS])
def test_imports_go_one_way(layer):
    files = list((PACKAGE / layer).rglob("*.py") if layer else PACKAGE.glob("*.py"))
    later = set(LAYERS[LAYERS.index(layer) + 1 :] if layer else LAYERS)
    assert files
    assert not {(path.name, part) for path in files for part in imported(path) if part in later}


def test_search_needs_nothing_else_of_the_project():
    assert {part for path in PACKAGE.glob("search/*.py") for part in imported(path)} == {"search"}
