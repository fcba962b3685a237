"""Pooled sums of squares as textbooks write them: by the normal equations, not by QR."""

from collections.abc import Callable, Mapping

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra.arrays import (
    Apply,
    Bilinear,
    Inverse,
    Outer,
    Stacked,
    Summed,
    Weighted,
    array_symbol,
    size_of,
)
from conjsym.algebra.least_squares import (
    CentreOf,
    LeftoverOf,
    OfRows,
    Pooled,
    Precision,
    Residuals,
    Root,
    RootOf,
)
from conjsym.prior.conjugate import ConjugatePrior
from conjsym.report.document import OverRows, Relation, define

Equations = tuple[Expr, Expr, Expr]  # A'A, A'b and b'b, of the sum of squares |A v - b|^2


class NormalEquations:
    """`values` are the symbols of one page: those of imagined rows, or those of an update.

    `totals` are the letters of sums over the rows, so that K is a function of its own arguments.
    """

    def __init__(
        self,
        prior: ConjugatePrior,
        count: Symbol,
        values: Mapping[Expr, Expr],
        totals: Mapping[Expr, Expr],
    ) -> None:
        self._prior, self._count, self._values, self._totals = prior, count, values, totals
        self.lines: list[Relation] = []
        self.replacements: dict[Expr, Expr] = {}
        self._rows: dict[Expr, Equations] = {}
        for block in prior.summary.scatters:
            square = block.square
            if square.matrix is None:
                system = OfRows(block.total, block.mean, block.scatter)
                gram, moment, length = self._rows[system] = self._regression(
                    square.weight, square.vector, square.coefficient
                )
                v = square.centre
                self.replacements[Residuals(system, v)] = (
                    Bilinear(v, gram, v) - 2 * Summed(moment * v) + length
                )
            else:
                mean, scatter = (values.get(s, s) for s in (block.mean, block.scatter))
                offset = square.vector - mean
                self.lines.append(
                    define(mean, self._sum(square.weight * square.vector) / values[block.total])
                )
                if square.coefficient.has(*prior.model.parameters) or square.matrix.has(
                    *prior.model.parameters
                ):
                    second = totals.get(square.weight * Outer(square.vector, square.vector))
                    spread = (
                        self._sum(square.weight * Outer(offset, offset))
                        if second is None
                        else second - values[block.total] * Outer(mean, mean)
                    )
                    self.lines.append(define(scatter, spread))

    def _sum(self, function: Expr) -> Expr:
        return self._totals.get(function, OverRows.of("sum", function, self._count))

    def _regression(self, weight: Expr, row: Stacked, coefficient: Expr) -> Equations:
        design, response = row.args
        # Where the noise is known, the responses' squares belong to f, not to g.
        length = (
            self._sum(weight * response**2)
            if coefficient.has(*self._prior.model.parameters)
            else S.Zero
        )
        return (
            self._sum(weight * Outer(design, design)),
            self._sum(weight * response * design),
            length,
        )

    def _of(self, system: Expr) -> Equations:
        if system in self._rows:
            return self._rows[system]
        root, *design, centre = (part.xreplace(self._values) for part in system.args[:3])
        matrix = root.args[0] if isinstance(root, Root) else root
        length = Bilinear(centre, matrix, centre)
        if not design:
            return matrix, Apply(matrix, centre), length
        return Weighted(*design, matrix, *design), Weighted(*design, matrix, centre), length

    def explain(self, definitions: Mapping[Symbol, Expr], name: Callable[[str], str]) -> None:
        """Define the precision, centre and leftover of each pooled system."""
        for symbol, pooled in definitions.items():
            if not isinstance(pooled, Pooled):
                continue
            weights = [weight.xreplace(self._values) for weight in pooled.args[::2]]
            parts = zip(*map(self._of, pooled.args[1::2]), strict=True)
            gram, moment, length = (sp.Add(*map(sp.Mul, weights, column)) for column in parts)
            precision = array_symbol(name("Lambda"), 2, size_of(symbol), Precision)
            centre = array_symbol(name("mu"), 1, size_of(symbol), real=True)
            self.lines += [
                define(precision, gram),
                define(centre, Apply(Inverse(precision), moment)),
            ]
            leftover = length - Bilinear(centre, precision, centre)
            if any(
                s.square.coefficient.has(*self._prior.model.parameters)
                for s in self._prior.summary.scatters
            ):
                self.lines.append(define(named := Symbol(name("Q"), real=True), leftover))
                leftover = named
            self.replacements |= {
                RootOf(symbol): precision,
                CentreOf(symbol): centre,
                LeftoverOf(symbol): leftover,
            }


def log_data_factor(prior: ConjugatePrior) -> Expr:
    """The part of a centred square that holds no parameter, and so belongs to f, not to g."""
    return sp.Add(
        *(
            block.square.summed(block.total, block.mean, block.scatter).xreplace(
                {block.square.centre: S.Zero}
            )
            for block in prior.summary.scatters
            if block.square.matrix is not None
            and not sp.Tuple(block.square.coefficient, block.square.matrix).has(
                *prior.model.parameters
            )
        )
    )
