"""Syntax trees to SymPy expressions."""

import difflib
import math
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from functools import partial

import sympy as sp
from sympy import Expr, Symbol

from conjsym import limits
from conjsym.algebra import arrays
from conjsym.algebra import functions as fn
from conjsym.algebra.space import candidates
from conjsym.errors import SpecError
from conjsym.language.densities import find_density
from conjsym.language.syntax import Node

_ELEMENTARY = "exp log sqrt sin cos tan cot sec csc sinh cosh tanh coth sech csch erf erfc"
_INVERSES = "sin cos tan sinh cosh tanh"
FUNCTIONS: dict[str, tuple[int, Callable[..., Expr]]] = {
    **{name: (1, getattr(sp, name)) for name in _ELEMENTARY.split()},
    **{a + name: (1, getattr(sp, "a" + name)) for name in _INVERSES.split() for a in ("a", "arc")},
    "ln": (1, sp.log),
    "abs": (1, sp.Abs),
    "expit": (1, lambda z: sp.exp(z) / (1 + sp.exp(z))),
    "logit": (1, lambda p: sp.log(p / (1 - p))),
    "gamma": (1, fn.Gamma),
    "γ": (1, fn.Gamma),  # the lower case of the capital that people type
    "factorial": (1, fn.Factorial),
    "zeta": (1, lambda s: fn.Zeta(s, 1)),
    "beta": (2, fn.Beta),
    "binomial": (2, fn.Choose),
    "choose": (2, fn.Choose),
    "besseli": (2, fn.BesselI),
    "besselk": (2, fn.BesselK),
    **dict.fromkeys(["phi", "φ"], (1, lambda z: sp.exp(-(z**2) / 2) / sp.sqrt(2 * sp.pi))),
    **dict.fromkeys(["Phi", "Φ"], (1, lambda z: fn.NormalProbability(-sp.oo, z))),
    "max": (2, partial(fn.extreme, fn.Greatest)),
    "min": (2, partial(fn.extreme, fn.Least)),
    **dict.fromkeys(["sign", "sgn"], (1, sp.sign)),
    "hyp1f1": (3, fn.Hyp1F1),
    "hyp2f1": (4, fn.Hyp2F1),
    "harmonic": (2, fn.Harmonic),
    "dot": (2, arrays.Dot),
    "sum": (1, arrays.Summed),
    "prod": (1, lambda entries: sp.exp(arrays.Summed(sp.log(entries)))),
    "quad": (2, lambda vector, matrix: arrays.Bilinear(vector, matrix, vector)),
    "trace": (2, arrays.Trace),
    "det": (1, lambda matrix: sp.exp(arrays.LogDet(matrix))),
    "inv": (1, arrays.Inverse),
    "diag": (1, arrays.Diag),
    "size": (1, arrays.Size),
    "entry": (2, arrays.entry),
    "multigamma": (2, lambda a, size: sp.exp(arrays.LogMultiGamma(a, size))),
    "sphere": (2, lambda kappa, size: sp.exp(arrays.LogSphere(kappa, size))),
}
CONSTANTS = {"pi": sp.pi, "π": sp.pi, "inf": sp.oo, "∞": sp.oo}
_COMPARISONS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "<": fn.Less,
    "<=": fn.AtMost,
    ">": lambda a, b: fn.Less(b, a),
    ">=": lambda a, b: fn.AtMost(b, a),
    "==": fn.Equal,
    "!=": fn.Unequal,
}


def find_function(name: str) -> tuple[int, Callable[..., Expr]] | None:
    """Case matters only where it tells two apart, as phi and Phi."""
    return FUNCTIONS.get(name) or FUNCTIONS.get(name.lower())


def symbol(name: str) -> Symbol:
    return Symbol(name, real=True)


def compare(left: Expr, operator: Node, right: Expr) -> Expr:
    if sp.oo in (abs(left), abs(right)):
        left, right = (side if abs(side) == sp.oo else sp.S.Zero for side in (left, right))
    low, high = (left, right) if "<" in operator.text else (right, left)
    if operator.text[0] in "<>" and (isinstance(low, fn.Greatest) or isinstance(high, fn.Least)):
        # max(x, y) < t is x < t and y < t.
        lows, highs = candidates(low, fn.Greatest), candidates(high, fn.Least)
        below = _COMPARISONS[operator.text.replace(">", "<")]
        return sp.Mul(*(below(a, b) for a in lows for b in highs))
    return _COMPARISONS[operator.text](left, right)


def suggestion(name: str, choices: Iterable[str]) -> str:
    """Of a misspelling. To drop a qualifier, as of left_censored, would change the meaning."""
    name = name.lower()
    alike = [c for c in choices if len(name) - len(c) <= 2 and (name == c or c not in name[1:])]
    swapped = [c for c in alike if sorted(c) == sorted(name)]
    nearest = swapped or difflib.get_close_matches(name, alike, n=1, cutoff=0.8)
    return f"Did you mean {nearest[0]}?" if nearest else ""


def is_density_call(node: Node) -> bool:
    return node.kind == "call" and node.parts[2].kind == "BAR"


class Reader:
    """Reads expressions. `bound` gives names a meaning; any other name is a real symbol."""

    def __init__(
        self, bound: Mapping[str, Expr], density: Callable[[Node], Expr] | None = None
    ) -> None:
        self._bound, self._density = bound, density

    def read(self, node: Node) -> Expr:
        result = self._read(node)
        finite = result.replace(fn.NormalProbability, lambda low, high: high)
        if result.has(sp.zoo, sp.nan, sp.I) or (finite.has(sp.oo, -sp.oo) and not result.is_Atom):
            raise node.fail("this has no real value", "Look for a division by 0 or a log of 0.")
        if any(_digits(n) > limits.DIGITS for n in result.as_coeff_Mul() if n.is_Rational):
            raise _too_large(node)
        return result

    def _read(self, node: Node) -> Expr:
        parts = node.parts
        match node.kind:
            case "name":
                return self._bound.get(node.text, symbol(node.text))
            case "number":
                return _number(node)
            case "sum":
                signs = [1, *(1 if sign.text == "+" else -1 for sign in parts[1::2])]
                terms = (s * self.read(p) for s, p in zip(signs, parts[::2], strict=True))
                return sp.Add(*terms)
            case "product":
                powers = [1, *(1 if sign.text == "*" else -1 for sign in parts[1::2])]
                return sp.Mul(*(self.read(p) ** k for k, p in zip(powers, parts[::2], strict=True)))
            case "signed":
                return self.read(parts[1]) * (1 if parts[0].text == "+" else -1)
            case "power":
                return self._raise(self.read(parts[0]), self.read(parts[1]), node)
            case "factorial":
                return fn.Factorial(self.read(parts[0]))
            case "bracket":
                sides = [self.read(part) for part in parts[::2]]
                return sp.Mul(*map(compare, sides, parts[1::2], sides[1:]))
            case "call" if is_density_call(node) and self._density:
                return self._density(node)
            case "call" if not is_density_call(node):
                return self._apply(node)
        raise node.fail("expected a plain expression here")

    def _raise(self, base: Expr, exponent: Expr, node: Node) -> Expr:
        return _power(base, exponent, node)

    def _apply(self, call: Node) -> Expr:
        name, arguments = call.parts[0], call.parts[1].parts
        count, function = find_function(name.text) or (0, None)
        density = find_density(name.text) if len(name.text) > 1 else None
        if name.text == "harmonic" and len(arguments) == 1:
            arguments += (call.made("number", text="1"),)
        is_open = name.text.lower() in ("max", "min") and len(arguments) > count
        if function is None or not (len(arguments) == count or is_open):
            hint = (
                f"For the density, put the data before a bar: {density.signature}."
                if density
                else ""
            )
            if function is not None:
                plural = "s" * (count > 1)
                raise call.fail(f"the function {name.text} takes {count} argument{plural}", hint)
            if density:
                raise call.fail(
                    f"the density {name.text} needs a bar after its data",
                    f"Write {density.signature}.",
                )
            hint = suggestion(name.text, FUNCTIONS)
            raise name.fail(
                f"there is no function {name.text!r}",
                hint or f"If {name.text} is a factor, write {name.text}*(...).",
                name.wrapped("", "*"),
            )
        values = [self.read(argument) for argument in arguments]
        if function is sp.exp:
            return _power(sp.E, values[0], call)
        return function(*values)


class DensityReader(Reader):
    """For a named density's formula, whose constant may be vast: gamma(200, 100) has 100^200."""

    def _raise(self, base: Expr, exponent: Expr, node: Node) -> Expr:
        number, rest = base.as_coeff_Mul(rational=True)
        if exponent.is_Rational and number > 0:
            return fn.power(number, exponent) * _power(rest, exponent, node)
        return _power(base, exponent, node)


def _digits(number: Expr) -> float:
    return math.log10(max(abs(number.p), number.q))


def _number(node: Node) -> Expr:
    mantissa, _, exponent = node.text.lower().partition("e")
    if len(exponent) > 5 or len(mantissa) + abs(int(exponent or 0)) > limits.DIGITS + 1:
        raise _too_large(node)
    return sp.Rational(*Decimal(node.text).as_integer_ratio())


def _power(base: Expr, exponent: Expr, node: Node) -> Expr:
    """SymPy works a power of numbers out at once, so its size is checked first."""
    numbers = base.atoms(sp.Rational) if base.is_number else [base.as_coeff_Mul()[0]]
    digits = max((_digits(n) for n in numbers if n.is_Rational), default=0)
    if base == sp.E:  # exp(9*log(9)) is a power too
        digits = 0.5 if exponent.is_number else 0
        digits += sum(_digits(n) for f in exponent.atoms(sp.log) for n in f.atoms(sp.Rational))
    size = abs(exponent.evalf(5)) if exponent.is_number else abs(exponent.as_coeff_Mul()[0])
    if size.is_comparable and (
        (size > 1e15 and (base != sp.E or digits))
        or (digits and size * digits > 10 * limits.DIGITS)
    ):
        raise _too_large(node)
    return base**exponent


def _too_large(node: Node) -> SpecError:
    return node.fail(
        f"this number is beyond the limit of {limits.DIGITS} digits",
        "Rescale the model, or name the constant and declare it known.",
    )
