"""A law as the runtime object that stands for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import size_of
from conjsym.algebra.change import Step, change_to
from conjsym.algebra.expand import is_centred_square
from conjsym.codegen.printer import Printer
from conjsym.integrals.match import Match
from conjsym.posterior.sampling import Mixed
from conjsym.prior.chain import Numerical
from conjsym.prior.symbols import Intermediate, Total

# The name of a class, or with a dot before it a method of the first argument. Then the arguments:
# expressions, calls, lists of those, or source.
Call = tuple[Any, ...]
# The last arguments of these classes, where they go without saying.
_DEFAULTS = {"Exponential": (0, sp.oo), "Pareto": (sp.oo,), ".affine": (1,), "MultiNormal": (1,)}


@dataclass(frozen=True)
class Source:
    """An argument that is written out already, with the expressions that it holds."""

    text: str
    uses: Sequence[Expr] = ()


def source(call: Any, show: Printer) -> str:
    if isinstance(call, list):
        return f"[{', '.join(source(item, show) for item in call)}]"
    if not isinstance(call, tuple):
        return (
            call.text if isinstance(call, Source) else call if isinstance(call, str) else show(call)
        )
    name, *arguments = call
    for default in reversed(_DEFAULTS.get(name, ())):
        if arguments[-1] != default:
            break
        arguments.pop()
    if (name, arguments[-1]) == (".power", S.Half):
        name, arguments = ".sqrt", arguments[:1]
    written = [source(argument, show) for argument in arguments]
    if name.startswith("."):
        return f"{written[0]}{name}({', '.join(written[1:])})"
    return f"{'rt.' * bool(name)}{name}({', '.join(written)})"


def expressions(call: Any) -> Iterator[Expr]:
    if isinstance(call, tuple | list):
        for part in call:
            yield from expressions(part)
    elif not isinstance(call, str):
        yield from call.uses if isinstance(call, Source) else [sp.sympify(call, strict=True)]


def mapped(call: Any, steps: Sequence[Step]) -> Any:
    """The law after some monotone steps, in the simplest terms."""
    for step in steps:
        inner = call[0] if isinstance(call, tuple) else ""
        is_gamma = step.kind == "power" and inner in ("Gamma", "InverseGamma")
        if is_gamma and (power := _undone_by(step.scale, call[2])):
            unit = power.base ** (power.exp * step.scale * (-1 if inner == "Gamma" else 1))
            call = ".affine", mapped((inner, call[1], call[2] / power), [step]), S.Zero, unit
        elif is_gamma and step.scale.could_extract_minus_sign():
            other = "InverseGamma" if inner == "Gamma" else "Gamma"
            call = _power((other, *call[1:]), -step.scale)
        elif step.kind == "power" and inner == ".power":
            call = mapped(call[1], [Step("power", call[2] * step.scale)])
        elif step.kind == "power":
            call = _power(call, step.scale)
        elif step.kind != "affine":
            call = f".{step.kind}", call
        elif inner == ".affine":
            call = inner, call[1], step(call[2]), step.scale * call[3]
        elif inner in ("Gamma", "InverseGamma") and step.rising and step.shift == 0:
            call = inner, call[1], call[2] * step.scale ** (-1 if inner == "Gamma" else 1)
        elif inner in ("Normal", "StudentT") and step.rising is not None:
            call = *call[:-2], step(call[-2]), (1 if step.rising else -1) * step.scale * call[-1]
        else:
            call = ".affine", call, step.shift, step.scale
    return call


def _undone_by(exponent: Expr, scale: Expr) -> Expr | None:
    """A factor such as s^k under the power 1/k. It is kept out, since it may overflow."""
    powers = (f for f in sp.Mul.make_args(scale) if f.is_Pow and f.base.is_positive)
    return next((f for f in powers if f.exp.free_symbols and (f.exp * exponent).is_number), None)


def _power(call: Any, exponent: Expr) -> Any:
    return call if exponent == 1 else (".power", call, exponent)


def of_link(link: Match, show: Printer) -> Call:
    if link.family.runtime is None:
        return of_block(Numerical({link.variable: link.domain}, link.log_kernel), show)
    call = link.family.runtime(*link.bounds, *link.arguments)
    if link.truncated:
        call = "Truncated", call, *link.bounds
    if link.domain.integer and link.change.steps:  # the table only ever shifts a count
        return ".shifted", call, link.change.invert(sp.S.Zero)
    return tuple(mapped(call, link.change.inverse_steps))


def of_block(block: Numerical, show: Printer, terms: str = "") -> Call:
    """`terms` names a function that gives the kernel's terms, in place of a lambda."""
    if block.parts:
        # A numerical component knows its own mass.
        pairs = (
            ("", of_link(law, show), mass)
            if isinstance(law, Match)
            else ("", of_block(law, show), "None")
            for mass, law in block.parts
        )
        is_array = any(domain.array for domain in block.domains.values())
        return "ArrayMixture" if is_array else "mixture_of", *pairs
    variables, domain = list(block.domains), next(iter(block.domains.values()))
    uses = list(block.log_kernel.free_symbols - set(variables))
    if domain.array:
        function = Source(f"lambda {show(variables[0])}: {show.terms(block.log_kernel)}", uses)
        return "NumericalVector", function, domain.low, size_of(variables[0])
    if domain.members is not None and len(variables) == 1:
        heights = [block.log_kernel.xreplace({variables[0]: member}) for member in domain.members]
        return "Finite", list(domain.members), [-sp.oo if h.has(sp.zoo) else h for h in heights]
    kernel = show.kernel_function(block.log_kernel, variables)
    function = Source(terms or kernel.as_lambda, uses)
    if len(variables) > 1:
        bounds = [("", d.low, d.high) for d in block.domains.values()]
        return "Joint", function, bounds, *kernel.arguments
    name = "Lattice" if domain.integer else "Numerical"
    jumps = [] if domain.integer else _marks(block.log_kernel, variables[0])
    marks = [Source(f"marks=[{show.each(jumps)}]", jumps)] * bool(jumps)
    return name, function, domain.low, domain.high, *kernel.arguments, *marks


def _marks(log_kernel: Expr, variable: Symbol) -> list[Expr]:
    """Where it jumps, and where one term of a sum may rise in a bump that no scan would meet."""
    sums = [log.args[0] for log in log_kernel.atoms(sp.log) if log.args[0].is_Add]
    bumps = sp.Tuple(*(term for total in sums for term in total.args if term.has(sp.exp, sp.Pow)))
    places = {
        e.args[0] for e in bumps.atoms(sp.Pow, sp.Abs) if is_centred_square(e) or not e.is_Pow
    }
    places = {place for place in places if not place.has(Total, Intermediate)}
    if not bumps.has(sp.exp) and len(places) < 2:  # a lone one shows in its term
        places = set()
    places |= {bracket.gap for bracket in log_kernel.atoms(fn.Less, fn.AtMost)}
    gaps = (gap for gap in sp.ordered(places) if gap.has(variable))
    changes = filter(None, (change_to(gap, variable, None) for gap in gaps))
    return list(dict.fromkeys(change.invert(sp.S.Zero) for change in changes))


def of_row(law: Mixed, show: Printer) -> Call:
    parts = [of_link(p, show) if isinstance(p, Match) else of_block(p, show) for _, p in law.parts]
    return parts[0] if len(parts) == 1 else ("Mixture", parts, [weight for weight, _ in law.parts])
