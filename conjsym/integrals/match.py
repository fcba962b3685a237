"""A kernel that was recognized as a family of the table, under a change of variable."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr, S, Symbol, log

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import Summed, rank_of
from conjsym.algebra.change import Change
from conjsym.algebra.space import Domain
from conjsym.integrals.family import Family


@dataclass(frozen=True)
class Match:
    """exp(log kernel) d variable = exp(constant) * the family's kernel in u du."""

    family: Family
    arguments: tuple[Expr, ...]
    change: Change
    domain: Domain
    constant: Expr = S.Zero
    integrand: Expr = S.Zero  # the log kernel that was matched
    natural_bounds: tuple[Expr, Expr] | None = None  # where they depend on the arguments

    @property
    def variable(self) -> Symbol:
        return self.change.variable

    @property
    def bounds(self) -> tuple[Expr, Expr]:
        """Those of u."""
        low, high = self.change.image(self.domain.low, self.domain.high)
        low, high = (sp.cancel(b) if b.is_Add and b.has(sp.Pow) else b for b in (low, high))
        return low, high

    @property
    def truncated(self) -> bool:
        support = self.natural_bounds or self.family.support
        return support is not None and self.bounds != support

    @property
    def log_total(self) -> Expr:
        """Of the family's kernel, without the constant."""
        return self.family.log_total(*self.bounds, *self.arguments)

    @property
    def log_kernel(self) -> Expr:
        """The family's kernel as a function of the variable, with the Jacobian."""
        log_jacobian = log(self.change.slope)
        if rank_of(log_jacobian):
            log_jacobian = Summed(sp.expand_log(log_jacobian))
        return self.family.log_kernel(self.change.expression, *self.arguments) + log_jacobian

    @property
    def positive(self) -> list[Expr]:
        return self.family.positive(*self.bounds, *self.arguments)

    def _is_cut_off(self, index: int) -> bool:
        if index >= len(self.family.guards):
            return False
        support = self.family.support or self.bounds
        return all(self.bounds[end] != support[end] for end in self.family.guards[index])

    @property
    def convenient(self) -> list[Expr]:
        """Those of `positive` that only the closed form needs, their ends having been cut off."""
        return [e for index, e in enumerate(self.positive) if self._is_cut_off(index)]

    @property
    def necessary(self) -> list[Expr]:
        return [e for index, e in enumerate(self.positive) if not self._is_cut_off(index)]

    @property
    def log_total_by_quadrature(self) -> Expr:
        return fn.LogIntegral(
            sp.Lambda(self.variable, self.log_kernel), self.domain.low, self.domain.high
        )

    def substitute(self, values: Mapping[Symbol, Expr]) -> "Match":
        steps = (
            replace(s, scale=s.scale.xreplace(values), shift=s.shift.xreplace(values))
            for s in self.change.steps
        )
        return replace(
            self,
            arguments=tuple(argument.xreplace(values) for argument in self.arguments),
            change=Change(self.variable, self.change.expression.xreplace(values), tuple(steps)),
            domain=self.domain.substitute(values),
            constant=self.constant.xreplace(values),
        )

    @property
    def free_symbols(self) -> set[Symbol]:
        """What the distribution of the variable depends on."""
        symbols = sp.Tuple(*self.arguments, self.change.expression).free_symbols
        return (symbols | self.domain.free_symbols) - {self.variable}
