"""An exercise: what it gives, in the names of a module, which then works it."""

import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np
from sympy import Expr, S, Symbol

from conjsym.algebra.arrays import rank_of
from conjsym.algebra.functions import Bracket
from conjsym.integrals.match import Match
from conjsym.posterior.array_predictive import array_predictive
from conjsym.posterior.sampling import row_laws
from conjsym.prior.symbols import spelled
from conjsym.prior.totals import Totals
from conjsym.report.document import Named
from conjsym.report.formats.plain import inline_text
from conjsym.report.notation.laws import textbook_law
from conjsym.report.notation.prior import PriorNotation


@dataclass(frozen=True)
class Exercise:
    module: ModuleType
    from_moments: Callable[..., Any]
    prior: Mapping[str, Any]  # hyperparameters and known constants, by name
    data: Mapping[str, Any]  # columns, by name
    totals: Mapping[str, Any] = field(default_factory=dict)
    with_solution: bool = True

    def __post_init__(self) -> None:
        if self.data and self.totals:
            raise ValueError("an exercise has data or totals, not both")


def _numbers(name: str, given: Any) -> Any:
    """A number, a fraction such as 1/2, or an array in brackets."""
    try:
        if isinstance(given, str) and given.startswith("["):
            return np.array(json.loads(given), float)
        if np.ndim(given):
            return np.array([_numbers(name, each) for each in given], float)
        above, _, below = str(given).partition("/")
        return float(above) / float(below or 1)
    except (ValueError, TypeError, ZeroDivisionError):
        raise ValueError(f"{name} takes numbers, and {given!r} is not one") from None


def _by_keyword(
    given: Mapping[str, Any], spellings: Mapping[str, Sequence[str]], what: str
) -> dict[str, Any]:
    """The given values under the module's keywords, whichever spelling each came with."""
    keyword_of = {s: keyword for keyword, others in spellings.items() for s in others}
    keyword_of |= {keyword: keyword for keyword in spellings}
    found = {keyword_of.get(name, name): _numbers(name, value) for name, value in given.items()}
    if found.keys() != spellings.keys() or len(found) < len(given):
        raise ValueError(
            f"an exercise's {what} needs exactly {', '.join(spellings) or 'nothing'}; it was given "
            f"{', '.join(given) or 'none'}"
        )
    return found


def printed_totals(notation: PriorNotation) -> dict[str, Expr]:
    """How the page writes the totals of these names."""
    sums = {f"sum_{spelled(f)}": notation.over_rows("sum", f) for f in notation.statistics}
    return sums | {symbol.name: e for symbol, e in notation.observed.items()}


def _updated(kind: Any, values: Mapping[str, Any], statistics: Any) -> tuple[Any, Any]:
    """The prior, or None if it is improper, and the posterior.

    Books also set the limit of proper priors, such as Beta(0, 0).
    """
    try:
        prior = kind(**values)
    except ValueError as refusal:
        zeros = {name for name, v in values.items() if not np.ndim(v) and v == 0}
        zeros -= set(kind._likelihood.knowns)
        with suppress(ValueError):
            if zeros and hasattr(kind, "initial"):
                near = kind(**{**values, **dict.fromkeys(zeros, 1e-9)})
                pairs = zip(near._names, near._values, strict=True)
                return None, kind._of([0.0 if n in zeros else v for n, v in pairs]).absorb(
                    statistics
                )
        raise refusal from None
    return prior, prior.absorb(statistics)


class Solution:
    """`given` and `columns` are by symbol, and `totals` by the fields of Statistics."""

    def __init__(self, notation: PriorNotation, exercise: Exercise) -> None:
        self._notation, self._exercise = notation, exercise
        prior, model, module = notation.prior, notation.model, exercise.module
        self.has_own_prior = bool(model.priors)
        self._held = dict(zip(module.Prior._names, prior.held, strict=False))
        self.moments: dict[str, Any] = {}  # of the prior, if that is how it was given
        values = self._hyperparameters()
        self.given = {self._symbols[name]: value for name, value in values.items()}
        knowns = {name: values[name] for name in module.Likelihood.knowns}
        self._keywords = dict(
            zip(model.columns, inspect.signature(module.statistics).parameters, strict=False)
        )
        self.columns = {} if exercise.totals else self._columns()
        arguments = {self._keywords[symbol]: column for symbol, column in self.columns.items()}
        self.stated = self._stated_totals()
        if self.stated:
            totals = Totals(prior, self.stated.__contains__)
            totals.require_all(self.stated)
            statistics = module.Statistics(**totals(self.stated), **knowns)
        else:
            statistics = module.statistics(**arguments, **knowns)
        self.totals = dict(zip(prior.summary.fields, statistics._values, strict=False))
        if self.has_own_prior:
            self.posterior = module.Prior.from_statistics(statistics, **values)
            start = (
                module.Prior(**values) if model.has_proper_prior and not model.has_arrays else None
            )
        else:
            start, self.posterior = _updated(module.Prior, values, statistics)
        self.after = dict(zip(prior.held, self.posterior._values, strict=False))
        # Totals do not give the factor that is free of the parameters.
        self.log_evidence = start.log_evidence(**arguments) if start and arguments else None

    def _stated_totals(self) -> dict[str, Any]:
        """Under the module's names, though they may come as the page prints them."""
        notation, summary = self._notation, self._notation.prior.summary
        printed = {inline_text(e).replace(" ", ""): n for n, e in printed_totals(notation).items()}
        printed.setdefault("n", summary.count.name)
        stated = {}
        for given, value in self._exercise.totals.items():
            name = given.replace(" ", "").replace("**", "^")
            name = printed.get(name) or re.sub(r"\((\w+)\)", r"_\1", name)
            if name in stated:
                raise ValueError(f"the totals give {name} twice")
            stated[name] = _numbers(given, value)
        space = notation.model.row_space
        for symbol, f in ({summary.count: S.One} | summary.sums).items():
            is_whole = f == 1 or isinstance(f, Bracket) or (f in space and space[f].integer)
            if is_whole and np.any(np.mod(stated.get(symbol.name, 0), 1)):
                raise ValueError(f"{symbol} must be a whole number, not {stated[symbol.name]}")
        return stated

    def _hyperparameters(self) -> dict[str, Any]:
        notation, given = self._notation, dict(self._exercise.prior)
        model, letters = notation.model, notation.fields or notation.imagined
        self._symbols = {
            name if symbol in model.knowns else name.removesuffix("_root"): symbol
            for name, symbol in self._held.items()
            if symbol in model.knowns or not self.has_own_prior
        }
        if model.priors and (
            extra := given.keys() - self._symbols.keys() - set(map(str, model.knowns))
        ):
            raise ValueError(f"the model states its own prior, so it cannot take {min(extra)} too")
        spellings = {name: [s.name, letters.get(s, s).name] for name, s in self._symbols.items()}
        for link in () if self.has_own_prior or not notation.fields else notation.prior.chain.links:
            family = textbook_law(link, notation.prior, {}).sides[1]
            assert isinstance(family, Named)
            for word, value in family.arguments:  # as the page prints them
                for name in (name for name, symbol in self._symbols.items() if symbol == value):
                    spellings[name].append(word)
        spelt = {word for words in spellings.values() for word in words} | spellings.keys()
        is_open = notation.fields and not self.has_own_prior and len(model.parameters) == 1
        variances = ({"var", "variance"} & given.keys()) - spelt
        if is_open and variances and "sd" not in given:
            name = min(variances)
            if (variance := _numbers(name, given.pop(name))) < 0:
                raise ValueError(f"{name} cannot be negative")
            given["sd"] = variance**0.5
        if is_open and given.keys() - spelt == {"mean", "sd"}:
            self.moments = {name: _numbers(name, given.pop(name)) for name in ("mean", "sd")}
            given = {name: _numbers(name, value) for name, value in given.items()}
            moments = {model.parameters[0].name: tuple(self.moments.values())}
            found = self._exercise.from_moments(**moments, **given)
            given = dict(zip(found._names, found._values, strict=False))
        idle = {name: 0 for name, s in self._symbols.items() if notation.primed.get(s) == 0}
        return _by_keyword(idle | given, spellings, "prior")

    def _columns(self) -> dict[Symbol, Any]:
        spellings = {keyword: [symbol.name] for symbol, keyword in self._keywords.items()}
        given, found = _by_keyword(self._exercise.data, spellings, "data"), {}
        for symbol, keyword in self._keywords.items():
            column = np.asarray(given[keyword])
            # The command gives a list of what was typed, which may be one array of all the rows.
            column = column[0] if column.ndim > rank_of(symbol) + 1 else column
            is_shared = (
                column.size == 1 and not rank_of(symbol) and symbol not in self._notation.model.data
            )
            found[symbol] = column.item() if is_shared else column
        return found

    @property
    def can_predict(self) -> bool:
        if self.covariates is None:
            return False
        if named := array_predictive(self._notation.prior):
            return not named.given_total
        if not hasattr(self.posterior, "predictive"):
            return False
        # A likelihood with no name needs one quadrature inside another, which takes minutes.
        return hasattr(self.posterior, "predictive_law") or all(
            isinstance(part, Match) or all(domain.discrete for domain in part.domains.values())
            for law in row_laws(self._notation.model).values()
            for _, part in law.parts
        )

    def predictive(self) -> Any:
        law = getattr(self.posterior, "predictive", None) or self.posterior.predictive_law
        return law(**self.covariates or {})

    @property
    def covariates(self) -> dict[str, Any] | None:
        """Those of the next row: none unless every row has had the same."""
        symbols = self._notation.model.covariates
        if any(symbol not in self.columns or np.ndim(self.columns[symbol]) for symbol in symbols):
            return None
        return {self._keywords[symbol]: self.columns[symbol] for symbol in symbols}
