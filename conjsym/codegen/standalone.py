"""The definitions of conjsym.runtime that some names need, whole, as one file's source."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from conjsym.codegen.imports import Import


@dataclass(frozen=True)
class _Definition:
    source: str
    defines: frozenset[str]
    uses: frozenset[str]


@cache
def _library() -> tuple[list[_Definition], dict[str, Import]]:
    """Every definition, after those of the files that its own imports; and each outside import."""
    definitions: list[_Definition] = []
    imports: dict[str, Import] = {}
    seen: set[str] = set()

    def read(module: str) -> None:
        seen.add(module)
        source = files("conjsym").joinpath(module.replace(".", "/") + ".py").read_text("utf-8")
        lines = source.splitlines()
        for node in ast.parse(source).body:
            origin = node.module if isinstance(node, ast.ImportFrom) else None
            if origin and origin.startswith("conjsym."):
                if (inner := origin.removeprefix("conjsym.")) not in seen:
                    read(inner)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    spelling = alias.asname or alias.name
                    imports[spelling] = Import(origin or "", alias.name, spelling)
            elif defines := frozenset(_defined_by(node)):
                start = (
                    min(each.lineno for each in [node, *getattr(node, "decorator_list", ())]) - 1
                )
                while lines[start - 1].startswith("#"):
                    start -= 1
                text = "\n".join(lines[start : node.end_lineno])
                uses = frozenset(n.id for n in ast.walk(node) if isinstance(n, ast.Name))
                if "__all__" not in defines:
                    definitions.append(_Definition(text, defines, uses))

    read("runtime.__init__")
    return definitions, imports


def _defined_by(node: ast.stmt) -> Iterator[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        yield node.name
    elif isinstance(node, ast.If):
        yield from (name for each in (*node.body, *node.orelse) for name in _defined_by(each))
    elif isinstance(node, ast.Assign | ast.AnnAssign):
        names = (n for n in ast.walk(node) if isinstance(n, ast.Name))
        yield from (name.id for name in names if isinstance(name.ctx, ast.Store))


def bundle(names: Iterable[str]) -> tuple[list[Import], str]:
    """The imports that the definitions need, and the definitions."""
    (definitions, imports), wanted = _library(), set(names)
    size = 0
    while size != (size := len(wanted)):
        wanted.update(*(each.uses for each in definitions if each.defines & wanted))
    kept = [each.source for each in definitions if each.defines & wanted]
    return [imports[name] for name in wanted & imports.keys()], "\n\n\n".join(kept)
