"""Functions that SymPy lacks, or whose own versions do unbounded work on large numbers."""

import math
from typing import ClassVar

import sympy as sp
from sympy import Expr, S, oo

_SMALL = 20


def _is_small(*arguments: Expr) -> bool:
    return all(a.is_Rational and a.q <= 2 and 0 <= a <= _SMALL for a in arguments)


class Bracket(sp.Function):
    """Iverson's bracket: 1 where a comparison of the two arguments holds, else 0."""

    operator: ClassVar[str]
    holds_for: ClassVar[frozenset[int]]  # the signs of right - left
    is_integer = is_nonnegative = True

    @classmethod
    def eval(cls, left: Expr, right: Expr) -> Expr | None:
        gap = right - left
        if gap.is_number and gap.is_comparable:
            return sp.Integer(int(sp.sign(gap)) in cls.holds_for)
        return None

    @property
    def gap(self) -> Expr:
        return self.args[1] - self.args[0]

    @property
    def opposite(self) -> Expr:
        left, right = self.args
        if isinstance(self, Less | AtMost):
            return (AtMost if isinstance(self, Less) else Less)(right, left)
        return (Unequal if isinstance(self, Equal) else Equal)(left, right)

    def _eval_power(self, exponent: Expr) -> Expr | None:
        return self if exponent.is_positive else None


class Less(Bracket):
    operator, holds_for = "<", frozenset({1})


class AtMost(Bracket):
    operator, holds_for = "<=", frozenset({0, 1})


class Equal(Bracket):
    operator, holds_for = "==", frozenset({0})


class Unequal(Bracket):
    operator, holds_for = "!=", frozenset({-1, 1})


class Greatest(sp.Function):
    is_extended_real = True


class Least(sp.Function):
    is_extended_real = True


def extreme(kind: type[Greatest] | type[Least], *candidates: Expr) -> Expr:
    """The greatest or least of the candidates, flattened, and the plain one if only one is left."""
    flat = dict.fromkeys(a for c in candidates for a in (c.args if isinstance(c, kind) else [c]))
    pick, neutral = (max, -oo) if kind is Greatest else (min, oo)
    number = pick([c for c in flat if c.is_number], default=neutral)
    kept = [c for c in flat if not c.is_number]
    if number != neutral or not kept:
        kept.append(number)
    return kept[0] if len(kept) == 1 else kind(*kept)


class Gamma(sp.Function):
    @classmethod
    def eval(cls, z: Expr) -> Expr | None:
        return sp.gamma(z) if _is_small(z) else None


class Factorial(sp.Function):
    @classmethod
    def eval(cls, n: Expr) -> Expr | None:
        return sp.gamma(n + 1) if _is_small(n) else None


class Choose(sp.Function):
    @classmethod
    def eval(cls, n: Expr, k: Expr) -> Expr | None:
        if k == 0 or k == n:
            return S.One
        return sp.binomial(n, k) if n.is_Integer and k.is_Integer and abs(n) <= 1000 else None


class Beta(sp.Function):
    @classmethod
    def eval(cls, a: Expr, b: Expr) -> Expr | None:
        if S.One in (a, b):
            return 1 / (a * b)
        return Gamma(a) * Gamma(b) / Gamma(a + b) if _is_small(a, b) else None


class LogGamma(sp.Function):
    is_extended_real = True

    @classmethod
    def eval(cls, z: Expr) -> Expr | None:
        return sp.log(sp.gamma(z)) if _is_small(z) else None

    def fdiff(self, argindex: int = 1) -> Expr:
        return sp.polygamma(0, self.args[0], evaluate=False)


class LogRising(sp.Function):
    """loggamma(a + k) - loggamma(a), which does not cancel where a is large."""

    is_extended_real = True


class BesselI(sp.Function):
    """The modified Bessel function of the first kind: order, argument."""

    def fdiff(self, argindex: int = 2) -> Expr:
        order, z = self.args
        if argindex != 2:
            return super().fdiff(argindex)
        return BesselI(order + 1, z) + order * self / z


class BesselK(sp.Function):
    """The modified Bessel function of the second kind: order, argument."""


class Zeta(sp.Function):
    """Hurwitz's zeta(s, q), the sum of k^-s from k = q. Riemann's has q = 1."""


class Hyp1F1(sp.Function):
    """Kummer's confluent hypergeometric function: a, b, z."""


class Hyp2F1(sp.Function):
    """Gauss's hypergeometric function: a, b, c, z."""


class Harmonic(sp.Function):
    """The sum of k^-s from k = 1 to n: n, s."""

    is_nonnegative = True


class VastPower(sp.Function):
    """A power of two numbers that is too large to work out, and is only ever used in logs."""

    is_positive = True


def power(base: Expr, exponent: Expr) -> Expr:
    """base^exponent, with a numerical factor left as it is if it would pass 100 digits."""
    number, rest = base.as_coeff_Mul(rational=True)
    if not exponent.is_Rational or number <= 0:
        return base**exponent
    vast = abs(exponent) * math.log10(max(number.p, number.q)) > 100
    return VastPower(number, exponent) * rest**exponent if vast else base**exponent


class Exprel(sp.Function):
    """(e^z - 1)/z, which is 1 at z = 0."""

    is_positive = True

    @classmethod
    def eval(cls, z: Expr) -> Expr | None:
        return S.One if z == 0 else None


class Ratio(sp.Function):
    """A quotient that is 0 where its denominator is: the mean or slope of no rows."""

    is_real = True


class Excess(sp.Function):
    """total - part, for a part that cannot exceed the total except by rounding."""

    is_nonnegative = True


class Probability(sp.Function):
    """The mass of a standard distribution between its last two arguments."""

    family: ClassVar[str]
    support: ClassVar[tuple[Expr, Expr]] = -oo, oo
    is_positive = True

    @classmethod
    def eval(cls, *arguments: Expr) -> Expr | None:
        return S.One if arguments[-2:] == cls.support else cls.elementary(*arguments)

    @classmethod
    def elementary(cls, *arguments: Expr) -> Expr | None:
        return None


class NormalProbability(Probability):
    family = "Normal"

    @classmethod
    def elementary(cls, *arguments: Expr) -> Expr | None:
        return S.Half if arguments in ((0, oo), (-oo, 0)) else None


class StudentProbability(NormalProbability):
    family = "StudentT"

    @classmethod
    def elementary(cls, *arguments: Expr) -> Expr | None:
        return super().elementary(*arguments[1:])


class GammaProbability(Probability):
    family, support = "Gamma", (S.Zero, oo)

    @classmethod
    def elementary(cls, *arguments: Expr) -> Expr | None:
        shape, low, high = arguments
        return sp.exp(-low) - sp.exp(-high) if shape == 1 else None


class BetaProbability(Probability):
    family, support = "Beta", (S.Zero, S.One)

    @classmethod
    def elementary(cls, *arguments: Expr) -> Expr | None:
        a, b, low, high = arguments
        if a == 1:
            return _power(1 - low, b) - _power(1 - high, b)
        return _power(high, a) - _power(low, a) if b == 1 else None


def _power(base: Expr, positive_exponent: Expr) -> Expr:
    return S.Zero if base == 0 else base**positive_exponent


class LogMixture(sp.Function):
    """log of the sum of the exponentials of its arguments, which are a mixture's components."""

    is_extended_real = True


class LogTotal(sp.Function):
    """log of the total of exp(f) between two bounds, left to numerics: Lambda(x, f), low, high."""

    is_extended_real = True


class LogIntegral(LogTotal):
    pass


class LogSum(LogTotal):
    pass
