"""Imports point one way, and each command loads only what it needs."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "conjsym"
# A part may import itself and the layers before its own.
LAYERS = [
    {"errors", "limits", "files", "assignments"},
    {"runtime"},
    {"algebra"},
    {"integrals"},
    {"language"},
    {"factorization", "refutation"},
    {"prior"},
    {"posterior", "verdict", "hierarchy"},
    {"report"},
    {"codegen"},
    {"choosing"},
    {"derivation"},
    {"pictures"},
    {"fitting"},
    {"__init__"},
    {"cli"},
    {"__main__"},
]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer}
SOURCES = sorted(PACKAGE.rglob("*.py"))


def part_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def imported_names(path):
    """Every dotted name that a file imports, inside functions too."""
    package = ".".join(path.relative_to(PACKAGE.parent).parent.parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def imported_parts(path):
    for name in imported_names(path):
        root, part, *_ = [*name.split("."), "__init__"]
        if root == "conjsym" and part != "__version__":
            yield part if part in HEIGHT else "__init__"


def test_every_part_has_a_layer():
    assert {part_of(path) for path in SOURCES} <= set(HEIGHT)


def test_imports_point_one_way():
    def allowed(importer, imported):
        return importer == imported or HEIGHT[imported] < HEIGHT[importer]

    wrong = [
        f"{path.relative_to(PACKAGE)} imports {part}"
        for path in SOURCES
        for part in imported_parts(path)
        if not allowed(part_of(path), part)
    ]
    assert not wrong


def test_no_files_import_each_other_in_a_circle():
    def module_of(path):
        return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)

    modules = {module_of(path): path for path in SOURCES}
    imports = {
        module: {m for name in imported_names(path) for m in (name, name.rpartition(".")[0])}
        for module, path in modules.items()
    }
    TopologicalSorter(imports).prepare()


def test_the_runtime_needs_only_numpy_and_scipy():
    runtime = [path for path in SOURCES if part_of(path) == "runtime"]
    roots = {name.partition(".")[0] for path in runtime for name in imported_names(path)}
    assert roots - sys.stdlib_module_names == {"conjsym", "numpy", "scipy"}


def loaded_by(code):
    """The modules that a fresh interpreter holds after running some code."""
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    return set(done.stderr.decode().split())


@pytest.mark.parametrize(
    "code",
    [
        "derive('poisson(x|lam)').source()",
        "derive('beta(x|a,b)').source()",
        "derive('normal(x|mu,sigma)').report('html', steps=True)",
        "derive('p(x|t) propto exp(-t*x^4); t > 0').to_dict()",
        "str(derive('weibull(t|k,s)'))",
    ],
)
def test_deriving_imports_neither_numpy_nor_scipy(code):
    loaded = loaded_by(f"from conjsym import derive; {code}")
    assert "sympy" in loaded
    assert not loaded & {"numpy", "scipy", "matplotlib"}


@pytest.mark.parametrize("argument", ["--help", "--version", "list"])
def test_the_command_imports_sympy_only_to_derive(argument):
    assert not loaded_by(f"from conjsym.cli import main; main([{argument!r}])") & {
        "sympy",
        "numpy",
        "jinja2",
    }


def test_reading_knows_nothing_of_the_statistics():
    names = {n for path in (PACKAGE / "fitting/reading").glob("*.py") for n in imported_names(path)}
    ours = {name for name in names if name.startswith("conjsym.") and ".reading." not in name}
    assert ours == {"conjsym.language.expressions.suggestion"}
