"""The design that the folders show: imports flow one way, and only the command speaks of flags."""

import ast
import re
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from tests.processes import ROOT

# A folder may import those of an earlier layer, and those of its own as long as no cycle comes of it.
LAYERS = (
    ("models", "utils"),
    ("data", "metrics"),
    ("starters",),
    ("inference",),
    ("evaluation", "hub"),
    ("analysis", "training"),
    ("labelling",),
    ("cli", "starters.recipes"),  # programs
)
HEIGHTS = {folder: height for height, layer in enumerate(LAYERS) for folder in layer}
FILES = [path.relative_to(ROOT) for path in sorted(ROOT.glob("hf_ted/*/**/*.py"))]


def folder_of(module):
    """None for the package's own `__init__`, which imports from every layer."""
    return max((name for name in HEIGHTS if f"{module}.".startswith(f"hf_ted.{name}.")), key=len, default=None)


def nodes(file):
    return ast.walk(ast.parse((ROOT / file).read_text(encoding="utf-8")))


def imports():
    """Each import of one folder by another, also inside a function: the file, its folder, and the other."""
    for file in FILES:
        package = ".".join(file.parent.parts)
        for node in nodes(file):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import | ast.ImportFrom) else []
            if isinstance(node, ast.ImportFrom):
                names = [f"{resolve_name('.' * node.level + (node.module or ''), package)}.{name}" for name in names]
            for name in names:
                if name.partition(".")[0] == "hf_ted" and folder_of(name) != folder_of(package):
                    yield str(file), folder_of(package), folder_of(name)


def test_every_folder_has_a_layer():
    assert {file.parts[1] for file in FILES} == {name.partition(".")[0] for name in HEIGHTS}


def test_imports_flow_one_way():
    found = set(imports())
    assert ("hf_ted/cli/train.py", "cli", "training") in found  # an import inside a function
    upward = [x for x in found if x[2] is None or HEIGHTS[x[2]] > HEIGHTS[x[1]]]
    assert sorted(upward, key=str) == []
    assert [x for x in found if x[1] == "models" or x[2] == "cli" or x[1:] == ("metrics", "data")] == []
    TopologicalSorter({name: {x[2] for x in found if x[1] == name} for name in HEIGHTS}).prepare()


def test_only_programs_name_a_flag():
    """The library writes `name=`, which the command rewords. A whole command may have its flags."""
    flagged = [
        f"{file}:{number}"
        for file in FILES
        if folder_of(".".join(file.parent.parts)) not in LAYERS[-1]
        for number, line in enumerate((ROOT / file).read_text(encoding="utf-8").splitlines(), 1)
        if re.search(r"(?<![\w-])--[a-z]", re.sub(r'[`"]hf(-ted)? [^`"]*', "", line))
    ]
    assert flagged == []
