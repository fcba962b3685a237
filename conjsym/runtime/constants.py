"""The known constants of records, which a batch may share and two records must agree on."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from conjsym.runtime.fields import Field
from conjsym.runtime.values import Named, Real, everywhere


def agreed(name: str, mine: Real, theirs: Real) -> Real:
    """A known constant that two sides must share. One that was never given is None."""
    if mine is None or theirs is None or mine is theirs:
        return theirs if mine is None else mine
    with suppress(ValueError):  # shapes that do not broadcast
        if everywhere(mine == theirs):
            return mine
    raise ValueError(f"these statistics were taken with {name} = {theirs}, not {mine}")


def shared_and_varying(
    values: Named, shapes: Mapping[str, Field], batch: tuple[int, ...]
) -> tuple[Named, Named]:
    """Of a record's values: each one of its first member, and those that differ between members."""
    varying = {}
    for name, value in values.items() if batch else ():
        if np.ndim(value) > (shapes[name].rank if name in shapes else 0):
            if not (len(value) and everywhere(value == value[0])):
                varying[name] = value
            values[name] = value[0] if len(value) else value
    return values, varying
