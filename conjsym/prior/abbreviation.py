"""Name the coefficients inside squares, which would multiply in size with every elimination."""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.expand import gather, is_centred_square, rebuild, terms_in
from conjsym.algebra.space import Space
from conjsym.integrals.match import Match
from conjsym.prior.symbols import Intermediate, Names


def abbreviate(
    link: Match,
    others: Sequence[Symbol],
    space: Space,
    names: Names,
    definitions: dict[Symbol, Expr],
) -> Match:
    """A normal link with a short centre and remainder. What they name joins `definitions`."""
    symbols: dict[Expr, Symbol] = {}

    def named(coefficient: Expr) -> Expr:
        if not coefficient.has(sp.Add):
            return coefficient
        if coefficient not in symbols:
            symbols[coefficient] = Intermediate(names.numbered("c"), real=True)
            definitions[symbols[coefficient]] = coefficient
        return symbols[coefficient]

    def line(e: Expr) -> Expr:
        if not e.has(*others):
            return named(e)
        return rebuild({f: named(c) for f, c in terms_in(e, others, space).items()})

    centre, precision = link.arguments
    centre = line(centre)
    left = link.constant
    if sum(f.has(link.variable) for f in gather(link.integrand, [link.variable], space)) > 2:
        # Past two squares, what is left is shorter as the kernel's value at the named centre.
        left = link.integrand.xreplace({link.variable: centre})
    remainder: dict[Expr, Expr] = {}
    for function, coefficient in gather(left, others, space).items():
        squares = {p: line(p.base) ** 2 for p in sp.Mul.make_args(function) if is_centred_square(p)}
        short = function.xreplace(squares)
        remainder[short] = remainder.get(short, 0) + coefficient
    return replace(link, arguments=(centre, precision), constant=rebuild(remainder))
