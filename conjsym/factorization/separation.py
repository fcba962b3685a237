"""Split a log-density into products of a row factor and a parameter factor."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym import limits
from conjsym.algebra import functions as fn
from conjsym.algebra.expand import collect, expand_logs, monomials, rebuild
from conjsym.algebra.space import Domain, Space
from conjsym.factorization.inner_products import inner_products
from conjsym.language.model import Model, Piece

_FEW = 20

Products = dict[tuple[Expr, Expr], Expr]  # (row factor, parameter factor) -> coefficient


@dataclass
class Separation:
    products: Products = field(default_factory=lambda: defaultdict(lambda: S.Zero))
    # What would not split, each with the space on which it holds.
    residuals: list[tuple[Expr, Space]] = field(default_factory=list)


def separate(model: Model, simplify: bool = False) -> Separation:
    """With `simplify`, spend SymPy's general simplifier on whatever resists."""
    parts = [_Separator(model, simplify).of(piece) for piece in model.pieces]
    whole = Separation(residuals=[residual for part in parts for residual in part.residuals])
    shared: set[tuple[Expr, Expr]] = set()
    for piece, part in zip(model.pieces, parts, strict=True):
        for key, coefficient in part.products.items():
            if key in shared:
                continue
            row, parameter = key
            # A term needs no indicator if every other piece has it too, or would have it as 0.
            if all(
                other.products.get(key) == coefficient
                or (key not in other.products and row.xreplace(_pinned(other_piece.space)) == 0)
                for other_piece, other in zip(model.pieces, parts, strict=True)
            ):
                shared.add(key)
            else:
                row *= piece.indicator
            whole.products[row, parameter] += coefficient
    return whole


def _pinned(space: Space) -> dict[Symbol, Expr]:
    return {symbol: domain.low for symbol, domain in space.items() if domain.low == domain.high}


class _Separator:
    def __init__(self, model: Model, simplify: bool) -> None:
        self.model, self.simplify = model, simplify
        self.columns, self.parameters = set(model.columns), set(model.parameters)
        self.result = Separation()
        self.cases = 0

    def of(self, piece: Piece) -> Separation:
        self._add(piece.log_density, piece.space, S.One)
        return self.result

    def _is_mixed(self, e: Expr) -> bool:
        return bool(e.free_symbols & self.columns and e.free_symbols & self.parameters)

    def _add(self, e: Expr, space: Space, indicator: Expr, simplified: bool = False) -> None:
        symbols = self.columns | self.parameters
        stuck = {}
        terms = collect(monomials(e, symbols, space, self._is_mixed), symbols)
        for function, coefficient in terms.items():
            pairs = inner_products(indicator * function, self.columns, self.parameters)
            if pairs is None:
                stuck[function] = coefficient
            for row, side in pairs or []:
                (a, row), (b, side) = row.as_coeff_Mul(), side.as_coeff_Mul()
                self.result.products[row, side] += a * b * coefficient
        if not stuck:
            return
        if self.simplify and not simplified and not self.model.has_arrays:
            simpler = sp.simplify(rebuild(stuck)).replace(
                sp.exp, lambda z: sp.exp(sp.expand_mul(z))
            )
            self._add(expand_logs(simpler, space), space, indicator, True)
            return
        # Over finitely many values any function splits: it is a sum of brackets times its values.
        inner = sp.Tuple(*(f for t in stuck for f in sp.Mul.make_args(t) if self._is_mixed(f)))
        for symbol in (*self.model.covariates, *self.model.observed, *self.model.parameters):
            if symbol in inner.free_symbols and (values := self._values(symbol, space)):
                for value in values:
                    at = space.with_domains({symbol: Domain.of(value)})
                    bracket = fn.Equal(symbol, value) if len(values) > 1 else S.One
                    term = expand_logs(rebuild(stuck).xreplace({symbol: value}), at)
                    self._add(term, at, indicator * bracket, simplified)
                return
        if (cut := self._past_corners(inner, space)) is not None:
            for bracket, part in cut:
                term = expand_logs(rebuild(stuck).xreplace(_pinned(part)), part)
                self._add(term, part, indicator * bracket, simplified)
            return
        self.result.residuals.append((rebuild(stuck), space))

    def _past_corners(self, stuck: Expr, space: Space) -> list[tuple[Expr, Space]] | None:
        """A count's first few values apart from the rest, if no corner is left among the rest."""
        corners = [e.args[0] for e in stuck.atoms(sp.Abs) if self._is_mixed(e)]
        for count in self.model.columns if corners else ():
            domain = space[count]
            if not (domain.integer and domain.low.is_Integer and domain.high == sp.oo):
                continue
            for first in range(1, _FEW):
                rest = space.with_domains({count: replace(domain, low=domain.low + first)})
                if all(map(rest.sign, corners)):
                    few = (domain.low + i for i in range(first))
                    apart = [
                        (fn.Equal(count, v), space.with_domains({count: Domain.of(v)})) for v in few
                    ]
                    return [*apart, (fn.AtMost(domain.low + first, count), rest)]
        return None

    def _values(self, symbol: Symbol, space: Space) -> list[Expr]:
        pinned = _pinned(space)
        domain = space[symbol].substitute(pinned)
        if domain.free_symbols & self.parameters and symbol in self.columns:
            domain = self.model.row_space[symbol].substitute(pinned)
        values = domain.values(limits.FINITE_VALUES) or ()
        self.cases += len(values)
        if self.cases > 5 * limits.FINITE_VALUES:
            return []
        return [v for v in values if all(c.xreplace({symbol: v}) != 0 for c in space.conditions)]
