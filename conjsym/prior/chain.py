"""Integrate a kernel one parameter at a time. What is left is a chain of conditional laws."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import sympy as sp
from sympy import Expr, S, Symbol, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import symbol_like
from conjsym.algebra.connection import connected
from conjsym.algebra.expand import expand_logs, gather, rebuild, terms_in
from conjsym.algebra.least_squares import Pooled
from conjsym.algebra.region import EmptyRegion, solve_region
from conjsym.algebra.space import Domain, Space, candidates
from conjsym.algebra.text import condition_text, text
from conjsym.errors import Undecidable
from conjsym.integrals import array_families, families
from conjsym.integrals.family import Family
from conjsym.integrals.match import Match
from conjsym.integrals.table import match, unmatched
from conjsym.prior.abbreviation import abbreviate
from conjsym.prior.propriety import for_all, positive
from conjsym.prior.symbols import Intermediate, Names

# With more parameters than this in one block, only the most promising order is tried.
_SEARCHED = 3
_GAUSSIAN = families.NORMAL.integral, array_families.MULTI_NORMAL.integral


@dataclass(frozen=True)
class Numerical:
    """Parameters whose integral has no closed form. Each domain may hold the earlier ones."""

    domains: dict[Symbol, Domain]
    log_kernel: Expr
    # Under a mixture prior on one parameter: each component's log weight and law.
    parts: "tuple[tuple[Expr, Match | Numerical], ...]" = ()

    @property
    def closed_form(self) -> bool:
        laws = (law for _, law in self.parts)
        return bool(self.parts) and all(isinstance(law, Match) or law.is_listed for law in laws)

    @property
    def is_listed(self) -> bool:
        return all(domain.members for domain in self.domains.values())

    def boxed(self) -> tuple["Numerical", dict[Symbol, Expr]]:
        """The same integral over a box, with each parameter that was replaced to get there."""
        domains: dict[Symbol, Domain] = {}
        values: dict[Symbol, Expr] = {}
        log_jacobian = S.Zero
        for parameter, domain in self.domains.items():
            if not domain.free_symbols & self.domains.keys():
                domains[parameter] = domain
                continue
            low, high = domain.low.xreplace(values), domain.high.xreplace(values)
            offset = Intermediate(f"{parameter}_offset", positive=True)
            if low == -oo or high == oo:
                domains[offset] = Domain(S.Zero)
                values[parameter] = low + offset if high == oo else high - offset
            else:
                domains[offset], values[parameter] = (
                    Domain(S.Zero, S.One),
                    low + (high - low) * offset,
                )
                log_jacobian += sp.log(high - low)
        return Numerical(
            domains, self.log_kernel.xreplace(values) + log_jacobian, self.parts
        ), values


@dataclass(frozen=True)
class Chain:
    """Draw the numerical blocks first, then each link given what has been drawn."""

    blocks: tuple[Numerical, ...] = ()
    links: tuple[Match, ...] = ()
    log_constant: Expr = S.Zero  # log K, less the numerical blocks' own logs
    conditions: tuple[Expr, ...] = ()  # on the hyperparameters, for the closed-form parts
    definitions: dict[Symbol, Expr] = field(default_factory=dict)
    # A parameter along which no rows make the integral converge, with the reason.
    divergent: tuple[Symbol, str] | None = None
    # log_constant again, with a quadrature for each truncated link that has left its family.
    log_constant_otherwise: Expr = S.Zero

    def __add__(self, other: "Chain") -> "Chain":
        return Chain(
            self.blocks + other.blocks,
            self.links + other.links,
            self.log_constant + other.log_constant,
            self.conditions + other.conditions,
            self.definitions | other.definitions,
            self.divergent or other.divergent,
            self.log_constant_otherwise + other.log_constant_otherwise,
        )

    @property
    def numerical_size(self) -> int:
        return sum(len(block.domains) for block in self.blocks)

    @property
    def loose_links(self) -> list[Match]:
        """The truncated links that stay proper beyond their families' own range of arguments."""
        totals = self.log_constant_otherwise.atoms(fn.LogIntegral) - self.log_constant.atoms(
            fn.LogIntegral
        )
        return [
            link
            for link in self.links
            if any(t.args[0].variables == (link.variable,) for t in totals)
        ]

    @property
    def named_links(self) -> list[Match]:
        return [link for link in self.links if link.family.name]

    @property
    def is_named(self) -> bool:
        """Whether every parameter has a family of the table."""
        return not self.blocks and len(self.named_links) == len(self.links)

    @property
    def closed_form(self) -> bool:
        numerical = any(not (block.closed_form or block.is_listed) for block in self.blocks)
        return (
            not numerical
            and len(self.named_links) == len(self.links)
            and not self.log_constant.has(fn.LogTotal)
        )

    def link(self, parameter: Symbol) -> Match | None:
        return next((link for link in self.links if link.variable == parameter), None)


@dataclass(frozen=True)
class Integrand:
    log_kernel: Expr
    parameters: tuple[Symbol, ...]
    fixed: Space  # everything else: known constants and hyperparameters
    kinds: dict[Symbol, Domain]  # each parameter's own domain, apart from the others
    bounds: tuple[Expr, ...]  # brackets that tie parameters to each other or to hyperparameters

    avoided: tuple[Family, ...] = ()  # entries of the table that are not to be used
    # For a kernel known to be proper: only the laws are wanted, with no conditions and no total.
    laws_only: bool = False
    abbreviated: bool = False  # once a long chain has begun to name its coefficients, it goes on

    def space(self, order: Sequence[Symbol]) -> Space:
        domains = {**self.fixed, **{p: self.kinds[p] for p in order}}
        return solve_region(domains, [*self.fixed.conditions, *self.bounds])

    def ending_with(self, parameter: Symbol) -> Space:
        return self.space([*(p for p in self.parameters if p != parameter), parameter])


def integrand_of(
    log_kernel: Expr,
    space: Space,
    parameters: Sequence[Symbol],
    fixed: Space,
    bounds: Sequence[Expr] = (),
) -> Integrand:
    """Split the parameters' space into each one's own domain and the ties between them."""
    kinds, ties = {}, [*bounds, *(c for c in space.conditions if c.has(*parameters))]
    for p in parameters:
        domain = space[p]
        ties += [c for c in domain.conditions(p) if len(c.free_symbols & set(parameters)) > 1]
        low, high = (
            fn.extreme(kind, *(b for b in candidates(bound, kind) if not b.has(*parameters)))
            for bound, kind in ((domain.low, fn.Greatest), (domain.high, fn.Least))
        )
        kinds[p] = replace(domain, low=low, high=high)
    return Integrand(log_kernel, tuple(parameters), fixed, kinds, tuple(ties))


def eliminate(
    integrand: Integrand, names: Names, order: Sequence[Symbol] = (), last: Symbol | None = None
) -> Chain:
    """The chain that leaves the least to numerics. `order` fixes the order, `last` only its end."""
    space = integrand.space(integrand.parameters)
    terms = gather(integrand.log_kernel, integrand.parameters, space)
    constant = terms.pop(S.One, S.Zero)
    chain = Chain(log_constant=constant, log_constant_otherwise=constant)
    for block in connected(integrand.parameters, [*terms, *integrand.bounds]):
        part = replace(
            integrand,
            log_kernel=rebuild({f: c for f, c in terms.items() if f.has(*block)}),
            parameters=block,
            bounds=tuple(bound for bound in integrand.bounds if bound.has(*block)),
        )
        chain += _eliminate_block(part, names, order, last)
    return chain


def _eliminate_block(
    integrand: Integrand, names: Names, order: Sequence[Symbol], last: Symbol | None
) -> Chain:
    best = None
    for step, rest in _steps(integrand, names, order, last):
        found = eliminate(rest, names, order, last)
        chain = replace(
            found + step,
            conditions=step.conditions + found.conditions,
            definitions=step.definitions | found.definitions,  # later ones use earlier ones
        )
        if best is None or chain.numerical_size < best.numerical_size:
            best = chain
        if not best.blocks or best.divergent or len(integrand.parameters) > _SEARCHED:
            break
    return best or _numerical(integrand)


def _steps(
    integrand: Integrand, names: Names, order: Sequence[Symbol], last: Symbol | None
) -> Iterator[tuple[Chain, Integrand]]:
    """Each parameter that can be integrated out now. Normal ones go first, as in textbooks."""
    parameters = integrand.parameters
    choices = (
        [p for p in order if p in parameters][:1]
        or [p for p in parameters if p != last]
        or parameters
    )
    postponed = []
    for parameter in choices:
        space = integrand.ending_with(parameter)
        if any(condition.has(parameter) for condition in space.conditions):
            continue
        link = match(integrand.log_kernel, parameter, space, divergent=integrand.laws_only)
        if link is None or link.family in integrand.avoided or not _serves(link, parameters, space):
            continue
        if link.family.integral not in _GAUSSIAN or link.truncated:
            postponed.append((link, space))
        elif step := _step(integrand, link, space, names):
            yield step
    # The cubature has no whole numbers, so beside others those are summed out one at a time.
    whole = [p for p in choices if integrand.kinds[p].integer and len(parameters) > 1]
    for parameter in whole[-1:] if not postponed else []:
        space = integrand.ending_with(parameter)
        if not any(condition.has(parameter) for condition in space.conditions):
            postponed.append((unmatched(integrand.log_kernel, parameter, space), space))
    for link, space in postponed:
        if step := _step(integrand, link, space, names):
            yield step


def _serves(link: Match, parameters: Sequence[Symbol], space: Space) -> bool:
    if link.family is families.VON_MISES:
        # A circular summary needs one mean direction, whatever the other parameters are.
        return not link.arguments[0].has(*parameters)
    if link.convenient and len(parameters) > 1:
        # The others' kernel is made of this closed form, so it must hold wherever they may be.
        return all(map(space.positive, link.convenient))
    return not (link.truncated and link.domain.discrete)


def _step(
    integrand: Integrand, link: Match, space: Space, names: Names
) -> tuple[Chain, Integrand] | None:
    others = tuple(p for p in integrand.parameters if p != link.variable)
    definitions: dict[Symbol, Expr] = {}
    for system in sp.Tuple(*link.arguments).atoms(Pooled):
        named = {
            system: symbol_like(
                system, names.fresh("pooled", *(f"pooled{i}" for i in range(2, 99))), Intermediate
            )
        }
        definitions[named[system]] = system
        link = replace(
            link,
            arguments=tuple(a.xreplace(named) for a in link.arguments),
            constant=link.constant.xreplace(named),
        )
    if integrand.laws_only and not others:
        return Chain((), (link,), definitions=definitions), Integrand(
            S.Zero, (), integrand.fixed, {}, ()
        )
    conditions, divergent = _room(link.domain, others), None
    for e in () if integrand.laws_only else link.positive if others else link.necessary:
        found = for_all(e, others, space)
        if found is None:
            return None
        if any(space.decide(condition) is False for condition in found):
            divergent = (
                link.variable,
                f"its integral needs {condition_text(positive(e))} everywhere",
            )
        conditions += found
    abbreviated = integrand.abbreviated or len(others) > 2
    if abbreviated and link.family is families.NORMAL and not link.change.steps:
        link = abbreviate(link, others, space, names, definitions)
    remainder = link.constant + expand_logs(link.log_total, space)
    outside = space.only(s for s in space if s != link.variable)
    conditions += [c for c in _beyond(outside, integrand.fixed) if not c.has(*others)]
    signs = {
        s: Domain(S.Zero) if space.nonnegative(e) else Domain() for s, e in definitions.items()
    }
    rest = integrand_of(
        remainder, outside, others, outside.only(integrand.fixed).with_domains(signs)
    )
    rest = replace(
        rest, avoided=integrand.avoided, laws_only=integrand.laws_only, abbreviated=abbreviated
    )
    swap = (
        link.log_total_by_quadrature - expand_logs(link.log_total, space)
        if link.convenient and not others
        else S.Zero
    )
    return Chain((), (link,), S.Zero, tuple(conditions), definitions, divergent, swap), rest


def _beyond(space: Space, given: Space) -> list[Expr]:
    """The conditions of a space that are not those of a wider one."""
    narrowed = {s: domain for s, domain in space.items() if domain != given.get(s)}
    known = {*given.only(narrowed.keys() & given.keys()).all_conditions(), *given.conditions}
    return [c for c in Space(narrowed, space.conditions).all_conditions() if c not in known]


def _room(domain: Domain, others: Sequence[Symbol]) -> list[Expr]:
    """The domain is not empty."""
    room = fn.AtMost if domain.discrete else fn.Less
    lows, highs = candidates(domain.low, fn.Greatest), candidates(domain.high, fn.Least)
    ends = [(a, b) for a in lows for b in highs if a != -oo and b != oo]
    return [room(a, b) for a, b in ends if not sp.Tuple(a, b).has(*others)]


def _numerical(integrand: Integrand) -> Chain:
    parameters = integrand.parameters
    try:
        space = integrand.space(parameters)
    except EmptyRegion:
        raise Undecidable("no value of the parameters is left after two rows") from None
    if unsolved := [c for c in space.conditions if c.has(*parameters)]:
        raise Undecidable(f"the prior's domain {condition_text(unsolved[0])} could not be solved")
    arrays = [p for p in parameters if space[p].array]
    parts = _components(integrand.log_kernel, parameters, space)
    is_closed = bool(parts) and all(isinstance(law, Match) for _, law in parts)
    is_lone = len(parameters) == 1 and space[parameters[0]].array in ("vector", "positive_vector")
    if arrays and not (is_closed or is_lone):
        raise Undecidable(
            f"there is a sufficient statistic, but the prior's kernel in {arrays[0]} is not in "
            "the table of integrals, and only a lone vector can be integrated numerically"
        )
    if len(parameters) > 1 and any(space[p].discrete for p in parameters):
        raise Undecidable(
            "a parameter with a listed domain shares a term with others that have no closed form"
        )
    conditions = [c for p in parameters for c in _room(space[p], parameters)]
    conditions += _beyond(space.only(integrand.fixed), integrand.fixed)
    block = Numerical({p: space[p] for p in parameters}, integrand.log_kernel)
    if parts and (is_closed or not arrays):
        conditions += [
            positive(e) for _, law in parts if isinstance(law, Match) for e in law.positive
        ]
        return Chain((replace(block, parts=tuple(parts)),), conditions=tuple(conditions))
    atoms = sp.Tuple(*integrand.log_kernel.atoms(fn.Equal))
    if spiked := [p for p in parameters if atoms.has(p) and not space[p].discrete]:
        p = spiked[0]
        raise Undecidable(
            f"quadrature cannot see the point mass in {p}, where other parameters have no closed "
            f"form. Write z*{p} for {p} in the likelihood, with z ~ bernoulli and the slab for {p}"
        )
    return Chain((block,), conditions=tuple(conditions), divergent=_never_decays(block, space))


def _components(
    log_kernel: Expr, parameters: Sequence[Symbol], space: Space
) -> list[tuple[Expr, Match | Numerical]]:
    if len(parameters) > 1 or len(mixtures := log_kernel.atoms(fn.LogMixture)) != 1:
        return []
    rest = log_kernel - (mixture := mixtures.pop())
    return [_component(rest + term, parameters[0], space) for term in mixture.args]


def _component(log_kernel: Expr, parameter: Symbol, space: Space) -> tuple[Expr, Match | Numerical]:
    """One component of a mixture: the log of its closed-form mass, and its law."""
    inside = [
        log
        for log in log_kernel.atoms(sp.log)
        if all(isinstance(f, fn.Bracket) for f in sp.Mul.make_args(log.args[0]))
    ]
    brackets = [
        b
        for log in inside
        for b in sp.Mul.make_args(log.args[0])
        if not isinstance(b, fn.Unequal) or space[parameter].discrete
    ]
    log_kernel, own = (
        log_kernel.xreplace(dict.fromkeys(inside, S.Zero)),
        solve_region(space, brackets),
    )
    link = match(log_kernel, parameter, own)
    if link and not link.convenient:
        return link.constant + expand_logs(link.log_total, own), link
    return S.Zero, Numerical({parameter: own[parameter]}, log_kernel)


def _never_decays(block: Numerical, space: Space) -> tuple[Symbol, str] | None:
    """A parameter toward whose infinite end the kernel tends to a constant, or worse."""
    for parameter, domain in ((p, d) for p, d in block.domains.items() if not d.array):
        terms = terms_in(block.log_kernel, [parameter], space)
        terms.pop(S.One, None)
        for end in {domain.low, domain.high} & {oo, -oo}:
            fading = {
                f
                for f in terms
                if not f.has(fn.LogTotal)
                and not f.xreplace({parameter: end}).has(oo, -oo, sp.zoo, sp.nan, sp.AccumBounds)
            }
            lasting = {f: c for f, c in terms.items() if f not in fading}
            if not lasting:
                return (
                    parameter,
                    f"the likelihood tends to a constant as {parameter} goes to {text(end)}",
                )
            powers = {f: f.as_base_exp()[1] for f in lasting if f.as_base_exp()[0] == parameter}
            if end == oo and powers and set(lasting) - {sp.log(parameter)} == set(powers):
                if all(k.is_number for k in powers.values()) and space.positive(
                    lasting[max(powers, key=powers.__getitem__)]
                ):
                    return parameter, f"the kernel grows without bound in {parameter}"
            if set(lasting) == {sp.log(parameter)} and space.nonnegative(
                lasting[sp.log(parameter)] + 1
            ):
                return parameter, f"the kernel falls no faster than 1/{parameter}"
        if set(terms) == {sp.log(parameter)} and (domain.low, domain.high) == (0, oo):
            return parameter, f"the kernel is a bare power of {parameter}"
    return None
