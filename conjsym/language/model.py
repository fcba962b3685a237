"""A likelihood as it was read: symbols with roles and domains, and a log-density in pieces."""

from dataclasses import dataclass, field
from functools import cached_property

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.space import Space


class Unknown(Symbol):
    """A parameter. Squares are pooled numerically only if they hold none."""

    is_unknown = True

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return Symbol.class_key()  # so that formulas list it among the other symbols, by name


@dataclass(frozen=True)
class Piece:
    """The log-density on the rows that meet some conditions."""

    conditions: tuple[Expr, ...]  # brackets on the row alone
    log_density: Expr
    space: Space  # the model's space, narrowed to these rows
    moving: tuple[Expr, ...] = ()  # brackets that tie the row to the parameters

    @property
    def indicator(self) -> Expr:
        return sp.Mul(*self.conditions)


@dataclass(frozen=True)
class Censoring:
    flag: Symbol
    censored_value: int  # 1 for `censored`, 0 for `event`
    is_left: bool = False  # the true value is at most the recorded one, not above it

    @property
    def chance(self) -> str:
        return f"the chance of {'not ' * self.is_left}exceeding its value"


@dataclass(frozen=True)
class OwnPrior:
    """A prior that the model gives for some parameters: a density, or a base measure by name."""

    parameters: tuple[Symbol, ...]
    base: str = ""  # "natural" or "jeffreys"
    density: Expr = sp.S.One  # for display
    log_density: Expr = sp.S.Zero
    symbols: tuple[Symbol, ...] = ()  # its free symbols, which are among the model's knowns
    conventions: tuple[tuple[Expr, str], ...] = ()  # as a Model has
    is_named: bool = False
    is_normalized: bool = False
    families: tuple[Expr, ...] = ()  # each component, with its named densities' arguments freed


@dataclass(frozen=True)
class Model:
    text: str
    data: tuple[Symbol, ...]
    covariates: tuple[Symbol, ...]
    parameters: tuple[Symbol, ...]
    knowns: tuple[Symbol, ...]
    lets: dict[Symbol, Expr]
    space: Space  # in the order knowns, parameters, covariates, data
    row_space: Space  # the rows that some value of the parameters allows
    gaps: tuple[Expr, ...]  # indicators of rows inside row_space whose density is zero
    density: Expr  # for display
    conventions: tuple[tuple[Expr, str], ...]  # (sigma, "is the standard deviation")
    # One row's distribution: empty for L(...), which has none.
    distribution: tuple[Piece, ...]
    # One row's likelihood: the same, unless rows may be censored.
    pieces: tuple[Piece, ...]
    censoring: Censoring | None = None
    mass_verified: bool = True
    priors: tuple[OwnPrior, ...] = ()
    # Where coefficients were stacked into one vector: its parts, and the model as written.
    stacks: dict[Symbol, tuple[Symbol, ...]] = field(default_factory=dict)
    unstacked: "Model | None" = None

    @property
    def written(self) -> "Model":
        return self.unstacked or self

    @property
    def has_arrays(self) -> bool:
        return any(domain.array for domain in self.space.values())

    @property
    def observed(self) -> tuple[Symbol, ...]:
        """What a row records, apart from covariates."""
        return self.data + ((self.censoring.flag,) if self.censoring else ())

    @property
    def has_proper_prior(self) -> bool:
        """Whether the user gave every parameter a density of total mass 1."""
        given = {p for prior in self.priors if prior.is_normalized for p in prior.parameters}
        return given >= set(self.parameters)

    @property
    def prior_symbols(self) -> list[Symbol]:
        return [symbol for prior in self.priors for symbol in prior.symbols]

    @property
    def symbols(self) -> list[Symbol]:
        return [*self.space, *self.lets]

    @property
    def columns(self) -> tuple[Symbol, ...]:
        return self.observed + self.covariates

    @cached_property
    def parameter_space(self) -> Space:
        return self.space.only(self.knowns + self.parameters)

    @cached_property
    def log_likelihood(self) -> Expr:
        return sp.Add(*(piece.indicator * piece.log_density for piece in self.pieces))
