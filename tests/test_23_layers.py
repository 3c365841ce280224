"""Imports point down the table of layers in docs/source.md, and never in a circle."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "gdlearn"
MATHEMATICS = 1  # the modules that lie in the package's own folder
LAYERS = {"support": 0, "inputs": 0, "shortcuts": 2, "training": 3, "estimators": 4}
LAYERS |= {"storage": 5, "teaching": 5, "plot": 5, "__init__": 6, "__main__": 6}


def name_of(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts)


MODULES = {name_of(path): path for path in PACKAGE.rglob("*.py")}


def imports_of(module):
    names = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    ours = {name.removeprefix("gdlearn.") for name in names if name.startswith("gdlearn.")}
    whole_package = any(
        line.startswith("import gdlearn") for line in MODULES[module].read_text("utf-8").split("\n")
    )
    return ours & MODULES.keys() | ({"__init__"} if whole_package else set())


def layer(module):
    return LAYERS.get(module.split(".")[0], MATHEMATICS)


def test_no_module_imports_from_a_higher_layer():
    # The experiment is a program written as a user would write it, on top of the whole package.
    library = MODULES.keys() - {"teaching.experiment"}
    assert [(a, b) for a in library for b in imports_of(a) if layer(b) > layer(a)] == []


def test_no_imports_run_in_a_circle():
    order = TopologicalSorter({module: imports_of(module) for module in MODULES}).static_order()
    assert set(order) == MODULES.keys()


def test_the_loop_imports_nothing_about_stopping():
    assert imports_of("descent") == {"objective", "optimizers"}
