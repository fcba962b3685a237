"""A prior that has met a frame matches the columns of later ones by their names."""

from collections.abc import Callable
from typing import Any

import numpy as np

from conjsym.runtime.record import Record
from conjsym.runtime.values import Named, as_numeric


def _headers_of(frame: Any) -> list[str]:
    """Of pandas, Polars or Arrow, or of one of pandas's rows. Numbers are places, not names."""
    names = (getattr(frame, kind, None) for kind in ("column_names", "columns", "index"))
    found: Any = next((each for each in names if hasattr(each, "__len__")), ())
    return list(found) if all(isinstance(name, str) for name in found) else []


def by_header(implementation: Callable[..., Any], vectors: list[str]) -> Callable[..., Any]:
    def matched(owner: Any, given: Named, *options: Any) -> Any:
        headers = owner._headers
        for name in vectors:
            frame = given.get(name)
            if type(frame) in (np.ndarray, list) or not (own := _headers_of(frame)):
                continue
            headers = {name: own, **headers}
            if own != headers[name]:
                if sorted(own) != sorted(set(headers[name])):
                    raise ValueError(f"{name} has had the columns {headers[name]}, not {own}")
                given[name] = as_numeric(name, frame)[..., [*map(own.index, headers[name])]]
        result = implementation(owner, given, *options)
        if headers and isinstance(result, Record):
            result = result._of(result._values, result._batch) if result is owner else result
            result._headers = headers
        return result

    return matched
