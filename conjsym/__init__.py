"""Derive a conjugate prior from the formula of a likelihood."""

from importlib import import_module
from typing import TYPE_CHECKING

from conjsym.errors import NoModuleError, SpecError

if TYPE_CHECKING:
    from conjsym.choosing import NoMatchError
    from conjsym.derivation import Derivation, derive
    from conjsym.fitting.api import fit
    from conjsym.fitting.result import Fit
    from conjsym.pictures import diagram, plot

__all__ = [
    "Derivation",
    "Fit",
    "NoMatchError",
    "NoModuleError",
    "SpecError",
    "derive",
    "diagram",
    "fit",
    "plot",
]
__version__ = "0.1.0"


_LAZY = {
    "Derivation": "derivation",
    "derive": "derivation",
    "NoMatchError": "choosing",
    "fit": "fitting.api",
    "Fit": "fitting.result",
    "plot": "pictures",
    "diagram": "pictures",
}


def __getattr__(name: str) -> object:
    # SymPy takes a quarter of a second to import, which `conjsym --help` should not pay.
    if name not in _LAZY:
        raise AttributeError(f"module 'conjsym' has no attribute {name!r}")
    return getattr(import_module(f"conjsym.{_LAZY[name]}"), name)
