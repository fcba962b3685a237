"""Derive a conjugate prior from the formula of a likelihood."""

from typing import TYPE_CHECKING

from conjsym.errors import NoModuleError, SpecError

if TYPE_CHECKING:
    from conjsym.derivation import Derivation, derive

__all__ = ["Derivation", "NoModuleError", "SpecError", "derive"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    # SymPy takes a quarter of a second to import, which `conjsym --help` should not pay.
    if name in ("Derivation", "derive"):
        from conjsym import derivation

        return getattr(derivation, name)
    raise AttributeError(f"module 'conjsym' has no attribute {name!r}")
