"""A prior as JSON, which loads back exactly. Its version changes whenever its layout does."""

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from conjsym.runtime.values import Real


def _as_json(model: str, names: Sequence[str], values: Sequence[Real]) -> str:
    # JSON has no infinity, which is the extreme of no rows; float() reads it back from text.
    fields = {
        name: np.where(
            np.isfinite(value), np.asarray(value, object), np.asarray(value, str)
        ).tolist()
        for name, value in zip(names, values, strict=False)
    }
    return json.dumps({"format": "conjsym-prior", "version": 1, "model": model, "fields": fields})


def _from_json(text: str | bytes, model: str, names: Sequence[str]) -> dict[str, Real]:
    try:
        stored = json.loads(text)
    except ValueError as error:
        raise ValueError(f"this is not a saved prior, nor even JSON: {error}") from None
    if not isinstance(stored, dict) or stored.get("format") != "conjsym-prior":
        raise ValueError("this JSON is not a prior that conjsym saved")
    if stored.get("version") != 1:
        raise ValueError(
            f"this file has the format version {stored.get('version')}: derive the module again "
            "with a newer conjsym"
        )
    if stored.get("model") != model:
        raise ValueError(f"this file belongs to the model {stored.get('model')!r}, not {model!r}")
    if not isinstance(stored.get("fields"), dict) or stored["fields"].keys() != set(names):
        raise ValueError(
            f"this file does not hold a proper prior with the fields {', '.join(names)}"
        )
    return {name: np.asarray(value, float) for name, value in stored["fields"].items()}


def _write_atomically(path: str | os.PathLike[str], text: str) -> None:
    target = Path(path).resolve()
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        with open(draft := Path(folder, target.name), "w", encoding="utf-8") as file:
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)


def _query_totals(row: Any, names: Sequence[str], empty: Sequence[float]) -> dict[str, Real]:
    """The fields in a row of the aggregate query, where NULL is the total of no rows."""
    fields: Mapping[str, Any] = row.asDict() if hasattr(row, "asDict") else row
    if outside := np.sum(fields["rows_outside_support"]):
        raise ValueError(f"{outside} rows were missing or outside the support: mend or filter them")
    fills = zip(names, [*empty, *[None] * len(names)], strict=False)
    return {
        name: fill if fields[name] is None else fields[name]
        for name, fill in fills
        if name in fields
    }
