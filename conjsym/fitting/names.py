"""What a generated module calls the model's symbols."""

from collections.abc import Iterable
from typing import Any

from sympy import Symbol

from conjsym.codegen.names import python_names
from conjsym.prior.conjugate import ConjugatePrior


def keywords(prior: ConjugatePrior, symbols: Iterable[Symbol]) -> dict[Symbol, str]:
    plain = python_names(prior.model.symbols)
    return {symbol: plain.get(symbol, symbol.name) for symbol in symbols}


def held_values(prior: ConjugatePrior, record: Any) -> dict[Symbol, Any]:
    """The hyperparameters and known constants of one of the module's priors."""
    return dict(zip(prior.held, record._values, strict=False))
