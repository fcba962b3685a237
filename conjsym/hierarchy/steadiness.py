"""Pairs of terms that cancel where a hyperparameter is large, in forms that do not."""

from collections.abc import Callable
from itertools import permutations

import sympy as sp
from sympy import Expr

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import Summed
from conjsym.hierarchy.sums import Sums


class _EachLogGamma(sp.Function):
    array_rank = 0


_PAIRED: dict[type, Callable[[Expr, Expr], Expr]] = {
    sp.log: lambda start, step: sp.log(1 + step / start),
    fn.LogGamma: fn.LogRising,
    _EachLogGamma: lambda start, step: Summed(fn.LogRising(start, step)),
}


def steady(log_density: Expr, sums: Sums) -> list[Expr]:
    """loggamma(a + y) - loggamma(a) is one function, and so is a*log(b + t) - a*log(b).

    In the terms that are returned, each logarithm stands once.
    """
    space = sums.space(log_density)
    log_density = log_density.replace(
        lambda e: isinstance(e, Summed) and isinstance(e.args[0], fn.LogGamma),
        lambda e: _EachLogGamma(e.args[0].args[0]),
    )
    parts: dict[Expr, Expr] = {}
    for term in sp.Add.make_args(log_density):
        functions = [f for f in sp.Mul.make_args(term) if f.func in _PAIRED and sums.unknowns(f)]
        function = functions[0] if len(functions) == 1 else sp.S.One
        parts[function] = parts.get(function, 0) + term / function
    others = sp.Add.make_args(parts.pop(sp.S.One, sp.S.Zero))
    for low, high in permutations(sp.ordered(parts), 2):
        start, step = low.args[0], sp.expand(high.args[0] - low.args[0])
        if low.func != high.func or sums.unknowns(start) & sums.unknowns(step):
            continue
        if step.could_extract_minus_sign() and not step.is_Add:
            continue
        if low.func is sp.log and not (space.positive(start) and space.nonnegative(step)):
            continue
        if sp.count_ops(step) >= sp.count_ops(sp.expand(high.args[0])):
            continue
        shared = {*sp.Add.make_args(parts[high])} & {*sp.Add.make_args(-parts[low])} - {0}
        if times := sp.Add(*shared):
            pair = _PAIRED[low.func](start, step)
            parts[low], parts[high] = parts[low] + times, parts[high] - times
            parts[pair] = parts.get(pair, 0) + times
    terms = [*others, *(times * function for function, times in parts.items())]
    return [t.replace(_EachLogGamma, lambda z: Summed(fn.LogGamma(z))) for t in terms if t != 0]
