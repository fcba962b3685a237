"""The distribution of each parameter and of each `let` quantity."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import Diag, Inverse, has_arrays, size_of
from conjsym.algebra.change import Change, Step, change_to
from conjsym.algebra.expand import expand_logs, is_centred_square, is_zero, log_of, terms_in
from conjsym.algebra.space import Domain
from conjsym.errors import Undecidable
from conjsym.integrals import array_families, entrywise, families
from conjsym.integrals.match import Match
from conjsym.language.model import Model
from conjsym.prior.chain import Chain, Integrand, Numerical, eliminate
from conjsym.prior.conjugate import ConjugatePrior, coefficient_by_coefficient
from conjsym.prior.symbols import Names


@dataclass(frozen=True)
class Mapped:
    """A monotone function of one parameter."""

    change: Change

    @property
    def is_delicate(self) -> bool:
        """Taken step by step, exp(z) - 1 would cancel, and log(1 + exp(z)) overflow."""
        pairs = pairwise(self.change.steps)
        return any(first.kind == "exp" and second.shift != 0 for first, second in pairs)


@dataclass(frozen=True)
class Averaged:
    """A monotone function of one link's variable, averaged over the parameters that it is given."""

    change: Change


@dataclass(frozen=True)
class Projected:
    """A monotone function of a weighted sum of a regression's coefficients, given the rest."""

    vector: Symbol
    weights: tuple[Expr, ...]
    steps: tuple[Step, ...]
    given: set[Symbol]  # the other parameters that it holds


@dataclass(frozen=True)
class Sampled:
    """Any other function of the parameters."""

    value: Expr

    @property
    def jumps(self) -> bool:
        return bool(self.value.has(fn.Bracket, sp.floor, sp.ceiling, sp.sign))

    @property
    def peaks(self) -> bool:
        """Whether it may have a bump, as exp(-z^2) and 1/(1 + z^2) have."""
        divisors = (p.base for p in self.value.atoms(sp.Pow) if p.exp.is_negative)
        falling = sp.Tuple(*self.value.atoms(sp.exp, sp.sech), *(d for d in divisors if d.is_Add))
        turns = any(map(is_centred_square, falling.atoms(sp.Pow)))
        return turns or bool(falling.has(sp.Abs, sp.sech, sp.cosh))


@dataclass(frozen=True)
class Exceeding:
    """A bracket: whether a quantity with a law of its own is above 0."""

    gap: "Law"
    or_equals: bool


Law = Match | Numerical | Mapped | Averaged | Projected | Sampled | Exceeding


def parents(chain: Chain, symbols: set[Symbol], parameters: Sequence[Symbol]) -> set[Symbol]:
    """These parameters, and all that must be drawn before them."""
    needed = symbols & set(parameters)
    for link in reversed(chain.links):
        if link.variable in needed:
            needed |= link.free_symbols & set(parameters)
    return needed.union(*(block.domains for block in chain.blocks if needed & block.domains.keys()))


def marginal_of(
    parameter: Symbol, integrand: Integrand, chain: Chain, names: Names
) -> tuple[Law, dict[Symbol, Expr]]:
    """With the definitions that it needs."""
    parameters = set(integrand.parameters)
    link = chain.link(parameter)
    if link is None:
        block = next(block for block in chain.blocks if parameter in block.domains)
        return Sampled(parameter) if block.domains[
            parameter
        ].free_symbols & parameters else block, {}
    if not link.free_symbols & parameters:
        return link, {}
    if not any(kind.array for kind in integrand.kinds.values()) and not any(
        parents(chain, {parameter}, integrand.parameters) & b.domains.keys() for b in chain.blocks
    ):
        try:
            other_order = eliminate(_ancestry(parameter, integrand, chain), names, last=parameter)
        except Undecidable:
            other_order = Chain()
        alone = other_order.link(parameter)
        if alone and not alone.free_symbols & parameters and not other_order.divergent:
            return alone, other_order.definitions
    return Averaged(Change(parameter, parameter)), {}


def _ancestry(parameter: Symbol, integrand: Integrand, chain: Chain) -> Integrand:
    """The kernel of a parameter and those it is drawn from. The others integrate to 1."""
    wanted = parents(chain, {parameter}, integrand.parameters)
    if len(wanted) == len(integrand.parameters) or integrand.bounds or chain.definitions:
        return integrand
    parameters = tuple(p for p in integrand.parameters if p in wanted)
    logs = (link.log_kernel - link.log_total for link in chain.links if link.variable in wanted)
    log_kernel = expand_logs(sp.Add(*logs), integrand.space(parameters))
    return replace(integrand, log_kernel=log_kernel, parameters=parameters)


def law_of(value: Expr, chain: Chain, model: Model) -> Law:
    if isinstance(value, fn.Less | fn.AtMost) and not has_arrays(value):
        gap = law_of(value.gap, chain, model)
        if not isinstance(gap, Sampled):
            return Exceeding(gap, isinstance(value, fn.AtMost))
    inside = [p for p in model.parameters if value.has(p)]
    space = model.parameter_space
    radicands = radicands_of(value)
    value = expand_logs(value, space)
    for whole, parts in model.stacks.items():
        if value.has(*parts):
            is_real = all(map(model.written.parameter_space.nonnegative, radicands))
            return (is_real and _projected(value, whole, model)) or Sampled(value)
    if (
        has_arrays(value)
        or not inside
        or not all(map(space.nonnegative, radicands))
        or any(space[p].array for p in parents(chain, set(inside), model.parameters))
    ):
        return Sampled(value)
    for parameter in reversed(inside):
        smooth = not (space[parameter].discrete or space[parameter].circular)
        change = change_to(value, parameter, space) if smooth else None
        slope = value.diff(parameter) if smooth and not change else parameter
        if slope != 0 and not slope.has(*inside) and len(inside) == 1:
            shift = value.xreplace({parameter: sp.S.Zero})
            change = Change(parameter, value, (Step("affine", slope, shift, rising=None),))
        if change and len(inside) == 1:
            return Mapped(change)
        others = parents(chain, set(inside) - {parameter}, model.parameters)
        alone = chain.link(parameter) or any(list(b.domains) == [parameter] for b in chain.blocks)
        if change and alone and parameter not in others:
            return Averaged(change)
    return Sampled(value)


def _projected(value: Expr, whole: Symbol, model: Model) -> Projected | None:
    written, u = model.written, sp.Dummy(real=True)
    parts, space = model.stacks[whole], written.parameter_space.with_domains({u: Domain()})
    for form in () if written.has_arrays else sp.preorder_traversal(value):
        terms = terms_in(form, parts, space)
        outer = value.xreplace({form: u + terms.pop(S.One, S.Zero)})
        if terms and terms.keys() <= set(parts) and not outer.has(*parts):
            change = change_to(outer, u, space)
            if change is None:
                return None
            weights = tuple(terms.get(p, S.Zero) for p in parts)
            return Projected(whole, weights, change.steps, value.free_symbols & {*model.parameters})
    return None


def missing_moments(value: Expr, prior: ConjugatePrior) -> tuple[Expr, ...]:
    """The variance, or the mean and variance, of a quantity whose tails no data can tame.

    Quadrature sees a power tail, but not a pole or a growth that starts beyond its reach.
    """
    model = prior.model.written
    if model.has_arrays:
        return ()
    space = model.parameter_space
    poles = [p.base for p in value.atoms(sp.Pow) if p.exp.is_number and (p.exp + 1).is_nonpositive]
    if any(
        base.has(*model.parameters)
        and not space.sign(base)
        and not _may_cancel(base, value)
        and not any(space[s].discrete for s in base.free_symbols)
        for base in poles
    ):
        return sp.nan, sp.nan
    if value.has(sp.exp) and space.positive(value):
        prior = coefficient_by_coefficient(prior)
        integrand, names = prior.integrand, prior.fresh_names()
        for order in (1, 2):
            tilted = replace(
                integrand, log_kernel=integrand.log_kernel + order * log_of(value, space)
            )
            with suppress(Undecidable):
                if eliminate(tilted, names).divergent:
                    return (sp.oo,) * (3 - order)
    return ()


def _may_cancel(divisor: Expr, value: Expr) -> bool:
    """Whether the numerator may vanish with it, as in sin(z)/z."""
    numerator = value.as_numer_denom()[0]
    for symbol in sp.ordered(divisor.free_symbols & numerator.free_symbols):
        change = change_to(divisor, symbol, None)
        return change is None or is_zero(numerator.xreplace({symbol: change.invert(S.Zero)}))
    return False


def radicands_of(value: Expr) -> list[Expr]:
    """What must not be negative, for it to be real."""
    bases = [power.base for power in value.atoms(sp.Pow) if not power.exp.is_integer]
    return list(sp.ordered([*bases, *(log.args[0] for log in value.atoms(sp.log))]))


def student_t(link: Match, chain: Chain, model: Model) -> tuple[object, ...] | None:
    """The runtime's marginal of a normal vector, given a gamma or a Wishart."""
    given = [other for other in chain.links if other.variable in link.free_symbols]
    if len(given) != 1 or len(link.free_symbols & set(model.parameters)) != 1:
        return None
    [mixing] = given
    if mixing.truncated or mixing.free_symbols & set(model.parameters):
        return None
    u, (first, second) = mixing.change.expression, (*mixing.arguments, S.Zero, S.Zero)[:2]
    precisions = {
        families.GAMMA: u,
        families.INVERSE_GAMMA: 1 / u,
        array_families.WISHART: u,
        array_families.INVERSE_WISHART: Inverse(u),
        entrywise.GAMMAS: Diag(u),
        entrywise.INVERSE_GAMMAS: Diag(1 / u),
    }
    if link.arguments[-1] != precisions.get(mixing.family):
        return None
    if link.family is array_families.MULTI_NORMAL:
        return "MultiStudent", 2 * first, ("MultiNormal", *link.arguments[:2], first / second)
    loc, count, precision = link.arguments
    if isinstance(precision, Diag):
        spread = sp.sqrt(second / (first * count))
        return "Entries", ("StudentT", entrywise.along(2 * first), loc, spread)
    df = first - size_of(second) + 1
    return "MultiStudent", df, ("MultiNormal.by_covariance", loc, second, count * df)
