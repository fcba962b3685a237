"""A model's rows and their density. Each formula names the symbols that it needs."""

import inspect
import shlex
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import groupby
from types import MethodType
from typing import Any, ClassVar

from conjsym.runtime.conditions import Conditions, require
from conjsym.runtime.fields import Field
from conjsym.runtime.linear_algebra import concatenate, stack
from conjsym.runtime.values import Named, Real

# What a module may assume of this library. It rises when a module of the last one would break.
VERSION = 1


class Model:
    """Which model a module is for. Making one checks that this library can run the module.

    It takes any keywords of a `later` version, so that such a module too reaches that check.
    """

    def __init__(self, text: str, *, version: int, fingerprint: str = "", **later: Any) -> None:
        if version != VERSION:
            path = sys._getframe(1).f_globals.get("__file__", "module.py")
            raise ImportError(
                f"this module was written for version {version} of conjsym.runtime, and this is "
                f"version {VERSION}. Write it again with:\n"
                f"    {shlex.join(['conjsym', 'derive', text, '-o', path])}"
            )
        self.text, self.fingerprint = text, fingerprint


class Formula:
    """A function that is given its arguments by their names."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, code = function, function.__code__
        self.names = code.co_varnames[isinstance(function, MethodType) : code.co_argcount]
        # The name of its one argument, if it returns just that.
        self.column = self.names[0] if code.co_code == (lambda x: x).__code__.co_code else ""

    def __call__(self, symbols: Named) -> Any:
        if len(self.names) == 1:  # the usual case, at a third of the cost
            return self.function(symbols[self.names[0]])
        return self.function(*map(symbols.__getitem__, self.names))


class Design:
    """A regression's terms: what multiplies each coefficient, as a function of the row.

    The formulas take these as one vector, under this attribute's name. They take the coefficients
    as one too, under the name `vector`.
    """

    def __init__(self, vector: str, /, **terms: Callable[..., Real]) -> None:
        self.vector = vector
        self.terms = {coefficient: Formula(term) for coefficient, term in terms.items()}

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.name = attribute


class BaseLikelihood:
    """The base of a module's `Likelihood`."""

    model: ClassVar[Model]
    data: ClassVar[tuple[str, ...]]
    covariates: ClassVar[tuple[str, ...]] = ()
    knowns: ClassVar[tuple[str, ...]] = ()
    # A censoring flag's name, and its value in a row that was seen in full.
    flag: ClassVar[tuple[str, int] | None] = None
    is_left_censored: ClassVar[bool] = False
    shapes: ClassVar[Mapping[str, Field]] = {}  # of the symbols that are not plain numbers
    is_density: ClassVar[bool] = True  # a bare likelihood has no predictive
    is_integer: ClassVar[bool] = False  # of the one observed symbol
    is_angle: ClassVar[bool] = False

    # The formulas. All but the first are there only if the model has them.
    log_density: Callable[..., Real]
    support: Callable[..., Conditions]
    covariate_domains: Callable[..., Conditions]
    known_domains: Callable[..., Conditions]
    distribution: Callable[..., Any]  # of the one observed symbol, given the parameters
    draw: Callable[..., Any]  # a row of several, with `pick`
    quantities: Callable[..., Named]  # the values of the `let` clauses

    def __init__(self) -> None:
        own = (name for name, value in vars(type(self)).items() if inspect.isfunction(value))
        self.formulas = {name: Formula(getattr(self, name)) for name in own}
        self.designs = [each for each in vars(type(self)).values() if isinstance(each, Design)]
        self.observed = self.data + (self.flag or ())[:1]
        self.columns = self.observed + self.covariates

    def rank(self, name: str) -> int:
        return self.shapes[name].rank if name in self.shapes else 0

    def stacked(self, parts: Named) -> Real:
        """One vector of something for each coefficient: a number, or a vector for a vector."""
        runs = groupby(parts, lambda name: name if self.rank(name) else "")
        vectors = [parts[name] if name else stack(*map(parts.get, run)) for name, run in runs]
        return concatenate(*vectors) if len(vectors) > 1 else vectors[0]

    def completed(self, symbols: Named) -> Named:
        """With the design, unless it needs a symbol that is still to be drawn."""
        for design in self.designs:
            with suppress(KeyError):
                terms = {name: term(symbols) for name, term in design.terms.items()}
                symbols[design.name] = self.stacked(terms)
        return symbols

    def conditions(self, kind: str, symbols: Named) -> Conditions:
        return self.formulas[kind](symbols) if kind in self.formulas else ()

    def require_knowns(self, constants: Named) -> None:
        """Check them, once all are given."""
        if all(value is not None for value in constants.values()):
            numbers = {name: constants[name] for name in self.knowns if not self.rank(name)}
            fault = "a known constant is impossible"
            require(self.conditions("known_domains", constants), fault, numbers)
