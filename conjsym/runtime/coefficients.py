"""A saved regression, with its coefficients in another order, or each with fields of its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from conjsym.runtime.least_squares import centre_of, pooled, root_of
from conjsym.runtime.linear_algebra import lift, stack
from conjsym.runtime.values import Named, Real, quietly


def in_this_layout(kind: Any, values: Named, symbols: Sequence[str] = ()) -> Named:
    """The fields as this class has them. `symbols` are those of the saved model, in its order."""
    fixed = [each for each in kind._fields.values() if each.rank and isinstance(each.size, int)]
    if len(fixed) != 2:
        return values
    (loc, root), parts = (each.name for each in fixed), list(kind._likelihood.designs[0].terms)
    if root not in values:
        return _from_conditionals(kind, values, parts, loc, root)
    saved = [name for name in symbols if name in parts]
    if sorted(saved) != sorted(parts) or saved == parts or loc not in values:
        return values
    order = [saved.index(part) for part in parts]
    return values | {loc: values[loc][..., order], root: pooled(values[root][..., order])}


@quietly
def _from_conditionals(
    kind: Any, values: Named, parts: Sequence[str], loc: str, root: str
) -> Named:
    """From the layout in which each coefficient b is normal given the others.

    Its mean is loc_b plus slope_b_on_c times each other c. Its precision is count_b times that of
    the noise, or else 1/scale_b^2.
    """
    left = dict(values)

    def taken(name: str) -> Real:
        return (
            left.pop(f"prior_{name}", left.pop(name, None))
            if name not in kind._fields
            else left.pop(f"prior_{name}", None)
        )

    rows = []
    for b in parts:
        centre, count, scale = (taken(f"{name}_{b}") for name in ("loc", "count", "scale"))
        if centre is None or (count is None and scale is None):
            return values
        slopes = (-1.0 if c == b else taken(f"slope_{b}_on_{c}") for c in parts)
        row = stack(*(0.0 if slope is None else -slope for slope in slopes), centre)
        rows.append(lift(1 / scale if count is None else np.sqrt(count)) * row)
    system = pooled(np.stack(np.broadcast_arrays(*rows), axis=-2))
    # A field needed its parameter's name only while the coefficients had fields like it.
    for name in kind._fields.keys() - left.keys() - {loc, root}:
        for old in [old for old in left if old.startswith(f"{name}_") and old not in kind._fields][
            :1
        ]:
            left[name] = left.pop(old)
    return left | {loc: centre_of(system), root: root_of(system)}
