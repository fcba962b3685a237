"""Build the playground: a static site that runs conjsym in the browser. It needs npm."""

import argparse
import runpy
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from zipfile import ZipFile

import bridge
import jinja2

import conjsym
from conjsym import limits

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
EXAMPLE, VIEW = "poisson(x | lam)", "steps"

# What deriving imports. Each is shipped at the version installed here, which the tests have seen.
DEPENDENCIES = ["jinja2", "lark", "latex2mathml", "markupsafe", "mpmath", "networkx", "sympy"]
NPM_PACKAGES = ["pyodide@314.0.8", "@fontsource/stix-two-math@5.3.0"]
PYODIDE = ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json"]
FONT = {"files/stix-two-math-latin-400-normal.woff2": "math.woff2", "LICENSE": "math.LICENSE.txt"}
UNDER_PYODIDE = """
import { loadPyodide } from "pyodide";
const python = await loadPyodide();
python.mountNodeFS("/build", ".");
python.FS.chdir("/build");
python.runPython(python.FS.readFile("precompile.py", { encoding: "utf8" }));
"""


def program(name: str) -> str:
    return shutil.which(name) or sys.exit(f"Building the playground needs {name}.")


def copy_from_npm(site: Path, scratch: Path) -> None:
    """Pyodide, and a font for formulas, which many phones lack."""
    quiet = ["--no-audit", "--no-fund", "--loglevel=error"]
    install = ["install", "--prefix", str(scratch), "--ignore-scripts", "--prefer-offline"]
    subprocess.run([program("npm"), *install, *quiet, *NPM_PACKAGES], check=True)
    modules = scratch / "node_modules"
    for name in PYODIDE:
        shutil.copyfile(modules / "pyodide" / name, site / "pyodide" / name)
    for source, name in FONT.items():
        shutil.copyfile(modules / "@fontsource/stix-two-math" / source, site / name)


def wheels(scratch: Path) -> list[Path]:
    """Ours is built from a copy, since setuptools leaves files behind and packs stale ones."""
    source, folder = scratch / "source", scratch / "wheels"
    shutil.copytree(
        ROOT / "conjsym", source / "conjsym", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    pins = [f"{name}=={version(name)}" for name in DEPENDENCIES]
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "-w", str(folder), str(source), *pins], check=True)
    return sorted(folder.glob("*.whl"))


def unpack(path: Path, folder: Path) -> None:
    """All but tests and machine code, without which MarkupSafe falls back on its Python."""
    with ZipFile(path) as archive:
        for name in archive.namelist():
            is_test = bool({"tests", "benchmarks"} & set(name.split("/")))
            if not is_test and not name.endswith((".so", ".pyd", ".c", ".pyi")):
                archive.extract(name, folder)


def precompile(scratch: Path) -> None:
    """A module that these models do not import is shipped as source, and still works."""
    for model in (EXAMPLE, "y[i] ~ poisson(lam[i]); lam[i] ~ gamma(2, b); b ~ gamma(1, 1)"):
        for view in bridge.VIEWS:
            bridge.answer("html", model, view)
        bridge.answer("module", model, VIEW)
    (scratch / "modules.txt").write_text("\n".join(sys.modules), "utf-8")
    shutil.copy(HERE / "precompile.py", scratch)
    (scratch / "run.mjs").write_text(UNDER_PYODIDE, "utf-8")
    subprocess.run([program("node"), "run.mjs"], cwd=scratch, check=True)


def pack_python(site: Path, scratch: Path) -> None:
    packages, stdlib = scratch / "packages", scratch / "stdlib"
    for wheel in wheels(scratch):
        unpack(wheel, packages)
    shutil.copy(HERE / "bridge.py", packages)
    unpack(scratch / "node_modules/pyodide/python_stdlib.zip", stdlib)
    precompile(scratch)
    shutil.make_archive(str(site / "packages"), "zip", packages)
    shutil.make_archive(str(site / "pyodide/python_stdlib"), "zip", stdlib)


def page() -> str:
    gallery = runpy.run_path(str(HERE.parent / "entries.py"))
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string((HERE / "index.html").read_text("utf-8")).render(
        groups={**gallery["GROUPS"], "Hierarchies": gallery["HIERARCHIES"]},
        model=EXAMPLE,
        example=bridge.answer("html", EXAMPLE, VIEW)["text"],
        views=bridge.VIEWS,
        view=VIEW,
        seconds=limits.SECONDS,
        version=conjsym.__version__,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", metavar="OUT_DIR", nargs="?", type=Path, default=HERE / "site")
    site: Path = parser.parse_args().site
    if site.resolve() == HERE:
        parser.error("OUT_DIR cannot be the folder of the playground's sources")
    (site / "pyodide").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        copy_from_npm(site, Path(scratch))
        pack_python(site, Path(scratch))
    for name in ("style.css", "page.js", "worker.js"):
        shutil.copyfile(HERE / name, site / name)
    (site / "index.html").write_text(page(), "utf-8")
    print(f"Built. Serve it with: python -m http.server --bind 127.0.0.1 --directory {site}")


if __name__ == "__main__":
    main()
