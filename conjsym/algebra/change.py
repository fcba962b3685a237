"""Monotone changes of variable, read off an expression by peeling it from the outside."""

from dataclasses import dataclass
from typing import Literal

import sympy as sp
from sympy import Expr, S, Symbol, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.space import Space


@dataclass(frozen=True)
class Step:
    """One of: shift + scale*z, z^scale, e^z, log z."""

    kind: Literal["affine", "power", "exp", "log"]
    scale: Expr = S.One
    shift: Expr = S.Zero
    rising: bool | None = True  # None where it depends on a known constant's sign

    def __call__(self, z: Expr) -> Expr:
        """The image of z, with the limits at 0 and at infinity."""
        if self.kind == "affine" and self.shift + self.scale * z == 0:
            return S.Zero
        if isinstance(z, fn.Greatest | fn.Least):
            keeps = isinstance(z, fn.Greatest) == self.rising
            return fn.extreme(fn.Greatest if keeps else fn.Least, *map(self, z.args))
        if self.kind == "affine":
            return (z if self.rising else -z) if z in (oo, -oo) else self.shift + self.scale * z
        if self.kind == "power":
            at_limit = oo if (z == oo) == self.rising else S.Zero
            return at_limit if z in (0, oo, -oo) else z**self.scale
        return sp.exp(z) if self.kind == "exp" else -oo if z == 0 else sp.log(z)

    @property
    def inverse(self) -> "Step":
        if self.kind in ("exp", "log"):
            return Step("log" if self.kind == "exp" else "exp")
        return Step(self.kind, 1 / self.scale, -self.shift / self.scale, self.rising)


@dataclass(frozen=True)
class Change:
    """u = expression(variable), which is the steps applied in order."""

    variable: Symbol
    expression: Expr
    steps: tuple[Step, ...] = ()

    @property
    def rising(self) -> bool:
        return sum(not step.rising for step in self.steps) % 2 == 0

    @property
    def inverse_steps(self) -> tuple[Step, ...]:
        return tuple(step.inverse for step in reversed(self.steps))

    def __call__(self, z: Expr) -> Expr:
        for step in self.steps:
            z = step(z)
        return z

    def invert(self, u: Expr) -> Expr:
        for step in self.inverse_steps:
            u = step(u)
        return u

    def image(self, low: Expr, high: Expr) -> tuple[Expr, Expr]:
        return (self(low), self(high)) if self.rising else (self(high), self(low))

    @property
    def slope(self) -> Expr:
        """|du/d variable|, as a product."""
        slope, z = S.One, self.variable
        for step in self.steps:
            if step.kind in ("affine", "power"):
                slope *= step.scale if step.rising else -step.scale
            slope *= 1 if step.kind == "affine" else step(z) if step.kind == "exp" else 1 / z
            slope *= step(z) if step.kind == "power" else 1
            z = step(z)
        return slope


def change_to(expression: Expr, variable: Symbol, space: Space | None) -> Change | None:
    """The change u = expression, if it is shown monotone on the space.

    With no space the signs go unchecked, and inverting gives one complex root.
    """
    steps: list[Step] = []
    inner = expression
    while inner != variable:
        peeled = _peel(inner, variable, space)
        if peeled is None:
            return None
        inner, outer_steps = peeled
        steps = outer_steps + steps
    return Change(variable, expression, tuple(steps))


def _peel(e: Expr, variable: Symbol, space: Space | None) -> tuple[Expr, list[Step]] | None:
    if isinstance(e, sp.exp | sp.log):
        return e.args[0], [Step("exp" if isinstance(e, sp.exp) else "log")]
    outer: list[Step] = []
    if e.is_Add or e.is_Mul:
        shift, moving = e.as_independent(variable, as_Add=True)
        parts = [term.as_independent(variable, as_Add=False) for term in sp.Add.make_args(moving)]
        inner, scale = sp.powsimp(parts[0][1]), sp.Add(*(scale for scale, _ in parts))
        if len({atom for _, atom in parts}) > 1 or inner == e:
            return None
        step = Step("affine", scale, shift)
    elif e.is_Pow and not e.exp.has(variable):
        if space is not None and not space.nonnegative(e.base):
            return None
        inner, step = e.base, Step("power", e.exp)
    elif e.is_Pow and not e.base.has(variable):
        inner, step, outer = e.exp, Step("affine", sp.log(e.base)), [Step("exp")]
    else:
        return None
    sign = 1 if space is None else space.sign(step.scale)
    if not sign:
        return None
    return inner, [Step(step.kind, step.scale, step.shift, sign > 0), *outer]
