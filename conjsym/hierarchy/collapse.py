"""Integrate out all that is conjugate, in the order that leaves the least."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import rank_of
from conjsym.algebra.expand import expand_logs
from conjsym.algebra.plates import place_of
from conjsym.algebra.space import candidates
from conjsym.hierarchy.conditionals import Conditional, conditional_of
from conjsym.hierarchy.squares import Square, as_square
from conjsym.hierarchy.sums import Sums
from conjsym.hierarchy.terms import Term, pieces_of
from conjsym.language.network import Network, Variable
from conjsym.prior.squares import is_free


@dataclass(frozen=True)
class Integral:
    """Over each member of one variable."""

    law: Conditional
    log_total: Expr
    needs: tuple[Expr, ...] = ()  # conditions on the data, where a prior is improper

    @property
    def names(self) -> tuple[str, ...]:
        return (self.law.variable.name,)


@dataclass(frozen=True)
class Block:
    """Unknowns that are jointly normal, and are integrated out together."""

    names: tuple[str, ...]
    squares: tuple[Square, ...]
    held: frozenset[str]  # the other unknowns in its squares


@dataclass(frozen=True)
class Collapse:
    """The integrals in the order taken, and the terms and unknowns that they leave."""

    terms: tuple[Term, ...]
    remaining: tuple[Variable, ...]
    steps: tuple[Integral | Block, ...] = ()

    @property
    def block(self) -> Block | None:
        return next((step for step in self.steps if isinstance(step, Block)), None)

    def after(self, step: Integral | Block, sums: Sums, left: Sequence[Term] = ()) -> "Collapse":
        kept = [term for term in self.terms if sums.unknowns(term.value).isdisjoint(step.names)]
        remaining = (v for v in self.remaining if v.name not in step.names)
        return Collapse((*kept, *left), tuple(remaining), (*self.steps, step))


def collapse(terms: Sequence[Term], sums: Sums) -> Collapse:
    """The largest go first. Unless that leaves two numbers at most, each other start is tried."""
    network = sums.network

    def cost(found: Collapse) -> int:
        return sum(_bulk(variable, network) for variable in found.remaining)

    unknowns = sorted(network.unknowns.values(), key=lambda v: -_bulk(v, network))
    best = Collapse(tuple(terms), tuple(unknowns))
    for found in _moves(best, sums):
        while following := next(_moves(found, sums), None):
            found = following
        best = min(best, found, key=cost)
        if cost(best) <= 2:
            break
    return replace(
        best, remaining=tuple(v for v in network.unknowns.values() if v in best.remaining)
    )


def _bulk(variable: Variable, network: Network) -> int:
    """A guess at how many numbers it holds, since deriving does not see the data."""
    entries = (1, 3, 5)[rank_of(variable.symbol)]
    if not variable.plate:
        return entries
    if any(v.picks == variable.plate for v in network.unknowns.values()):
        return 3 * entries  # a mixture's components
    return (1000 if network.is_of_rows(variable.plate) else 50) * entries


def _moves(state: Collapse, sums: Sums) -> Iterator[Collapse]:
    block = None if state.block else _block_of(state, sums)
    held = state.block.held if state.block else frozenset()
    for variable in (v for v in state.remaining if v.name not in held):
        if block and variable.name in block.names:
            if variable.name == block.names[0]:
                yield state.after(block, sums)
        elif moved := _integrated(variable, state, sums):
            yield moved


def _block_of(state: Collapse, sums: Sums) -> Block | None:
    block = None
    for variable in (v for v in state.remaining if is_free(v.domain)):
        names = (*(block.names if block else ()), variable.name)
        own = [term for term in state.terms if not sums.unknowns(term.value).isdisjoint(names)]
        squares = [square for term in own if (square := as_square(term, names, sums))]
        indices = {
            i for square in squares for member in square.slopes for i in place_of(member).path
        }
        is_single = all(
            len({place_of(m).variable for m in s.slopes}) == len(s.slopes) for s in squares
        )
        if len(squares) == len(own) and is_single and indices.isdisjoint(sums.network.unknowns):
            held = frozenset().union(*(sums.unknowns(term.value) for term in own)) - {*names}
            block = Block(names, tuple(squares), held)
    return block


def _integrated(variable: Variable, state: Collapse, sums: Sums) -> Collapse | None:
    law = conditional_of(variable, state.terms, sums)
    if law is None:
        return None
    link, needs = law.link, []
    if link and link.integrand != 0 and link.family.runtime:
        space = sums.space(link.integrand, law.domain.low, law.domain.high)
        # Under a proper prior the integral is finite, with no need to show it.
        if sums.network.statement_of(variable.name).log_total != 0:
            needs = [e for e in link.necessary if not space.positive(e)]
        unsure = (e for e in needs if sums.unknowns(e) and not space.nonnegative(e))
        if any(unsure) or not all(map(space.positive, link.convenient)):
            return None
        log_total = link.constant + expand_logs(link.log_total, space)
    elif variable.plate and law.values and law.domain == variable.domain:
        log_total = sums.summed_out(law.log_kernel, variable.member, *law.values)
    else:
        return None
    room = fn.AtMost if law.domain.integer else fn.Less
    ends = (
        room(low, high)
        for low in candidates(law.domain.low, fn.Greatest)
        for high in candidates(law.domain.high, fn.Least)
        if (high - low).free_symbols and not (high - low).has(sp.oo, -sp.oo)
    )
    conditions = [*(fn.Less(0, e) for e in needs if not sums.unknowns(e))]
    left = pieces_of(log_total, sums)
    for end in (end for end in ends if not sums.space(end).decide(end)):
        left += [sp.log(end)] if sums.unknowns(end) else []
        conditions += [] if sums.unknowns(end) else [end]
    step = Integral(law, log_total, tuple(conditions))
    return state.after(step, sums, [Term(variable.plate, value) for value in left])
