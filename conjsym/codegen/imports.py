"""Give each library name in some code its import, under a spelling that no symbol has."""

import re
import sys
from collections.abc import Container, Iterable
from typing import NamedTuple

from conjsym.codegen.names import yielding

# These read as mathematics, so they go without `np.` before them.
_FROM_NUMPY = {
    *("exp", "expm1", "log", "log1p", "logaddexp", "sqrt", "square", "sign", "floor", "ceil"),
    *("sin", "cos", "tan", "sinh", "cosh", "tanh", "arcsin", "arccos", "arctan", "arctan2"),
    *("arcsinh", "arccosh", "arctanh", "maximum", "minimum", "vecdot", "pi", "inf", "nan"),
}
_FROM_TYPING = ("TYPE_CHECKING", "ClassVar", "Generic", "NamedTuple", "TypedDict", "Unpack")
_PACKAGES = {"np": ("", "numpy"), "scipy": ("", "scipy"), "rt": ("conjsym", "runtime")}
_BUILTINS = ("abs", "sum", "repr")
# Strings and comments are matched only to be passed over. A symbol is never called, and has no
# attribute, so a name with a dot or a bracket after it is ours.
_NAME = re.compile(r'"""[\s\S]*?"""|"[^"\n]*"|#.*|def \w+|(?<![\w.])(\w+)(?:\.(\w+)|(\())?')


class Import(NamedTuple):
    module: str  # empty, for a whole package
    name: str
    spelling: str


class Imports:
    """`bundled` code has the runtime's definitions before it, and not a package to import."""

    def __init__(self, code: str, taken: Container[str], bundled: bool) -> None:
        self._taken, self._bundled = taken, bundled
        self._origins: dict[str, dict[str, str]] = {}  # by module, each name with its spelling
        self.code = _NAME.sub(self._resolved, code)

    def _spelt(self, module: str, name: str) -> str:
        return self._origins.setdefault(module, {}).setdefault(name, yielding(name, self._taken))

    def _resolved(self, found: re.Match[str]) -> str:
        name, attribute, bracket = found.groups("")
        if name == "np" and attribute in _FROM_NUMPY:
            return self._spelt("numpy", attribute)
        if name == "rt" and attribute and self._bundled:
            return self._spelt("runtime", attribute)
        if name in _PACKAGES and attribute:
            return f"{self._spelt('', name)}.{attribute}"
        if name in _BUILTINS and bracket and name in self._taken:
            return self._spelt("builtins", name) + bracket
        if name == "Row" and bracket and name in self._taken:
            return (
                found[0]
                if found.string[: found.start()].endswith("class ")
                else self._spelt("here", name) + bracket
            )
        if name in _FROM_TYPING:
            self._origins.setdefault("typing", {})[name] = name
        return found[0]

    @property
    def from_runtime(self) -> list[str]:
        return ["Floats", *self._origins.get("runtime", {})]

    @property
    def aliases(self) -> list[str]:
        """Assignments for the names of the same file that a symbol hides."""
        own = self._origins.get("runtime", {}) | self._origins.get("here", {})
        return [f"{spelling} = {name}" for name, spelling in own.items() if spelling != name]

    def statements(self, also: Iterable[Import]) -> list[str]:
        """As isort has them: the standard library, an empty line, and then the rest."""
        wanted = set(also)
        if "ArrayLike" in self.code:
            wanted.add(Import("numpy.typing", "ArrayLike", "ArrayLike"))
        for module, names in self._origins.items():
            for name, spelling in names.items() if module not in ("runtime", "here") else ():
                wanted.add(Import(*(_PACKAGES[name] if module == "" else (module, name)), spelling))
        if not self._bundled:
            wanted.add(Import("conjsym.runtime", "Floats", "Floats"))
        lines: dict[tuple[bool, str, str], list[str]] = {}
        for module, name, spelling in sorted(wanted, key=_order):
            alias = f" as {spelling}" * (spelling != name)
            key = (
                (module or name).partition(".")[0] in sys.stdlib_module_names,
                module,
                alias if module else name,
            )
            lines.setdefault(key, []).append(name + alias)
        groups: dict[bool, list[str]] = {True: [], False: []}
        for (is_standard, module, _), names_ in lines.items():
            groups[is_standard].append(
                f"from {module} " * bool(module) + f"import {', '.join(names_)}"
            )
        return [*groups[True], "", *groups[False]]


def _order(each: Import) -> tuple[object, ...]:
    is_constant, is_class = each.name.isupper(), each.name[0].isupper()
    return (
        each.module,
        each.spelling != each.name and bool(each.module),
        not is_constant,
        not is_class,
        each.name.lower(),
    )
