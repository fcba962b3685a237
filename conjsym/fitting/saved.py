"""The file that lets a fit carry on: a module's own, with what only `fit` needs under "fit"."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from conjsym.derivation import Derivation
from conjsym.fitting.batches import batch_of, is_batch
from conjsym.fitting.plain_sums import from_plain_sums
from conjsym.fitting.posteriors import Posteriors
from conjsym.fitting.reading.source import folded
from conjsym.fitting.start import Start, known_names
from conjsym.language.notation.plain import canonical
from conjsym.runtime.storage import heading, readable, renaming


def parsed(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
    except ValueError:
        stored = None
    if not isinstance(stored, dict) or not isinstance(stored.get("fit", {}), dict):
        raise ValueError(f"{path} is not a saved prior")
    return stored


def base_to_add(derivation: Derivation, stored: dict[str, Any]) -> str:
    """The base measure that the file's model has and this one lacks, if any."""
    is_same = stored.get("model") == canonical(derivation.plain)
    return "" if is_same else stored.get("fit", {}).get("base", "")


def as_start(derivation: Derivation, stored: dict[str, Any], path: str) -> Start:
    module, fit = derivation.load(), stored.get("fit")

    def prior_of(fields: Any) -> Any:
        return module.Prior.from_json(json.dumps(stored | {"fit": None, "fields": fields}))

    if not fit:  # a module saved it
        prior = prior_of(stored.get("fields"))
        if is_batch(prior):
            raise ValueError(
                f"{path} holds a batch with no group keys, so its members cannot be matched"
            )
        held = json.loads(prior.to_json())["fields"]
        return Start(
            derivation, {k: np.array(held[k], float) for k in known_names(derivation)}, prior
        )
    if lacking := {"knowns", "start", "base", "keys", "pending"} - fit.keys():
        raise ValueError(f"{path} is damaged: it has no {min(lacking)}")
    # A fit has no prior to check while every group is improper.
    names = renaming(module.Prior, readable(stored))
    knowns = {names.get(name, name): value for name, value in fit["knowns"].items()}
    start = Start(
        derivation,
        knowns,
        fit["start"] and prior_of(fit["start"]),
        fit["base"],
        keys=[tuple(key) for key in fit["keys"]],
    )
    if start.keys:
        start.posteriors = batch_of(prior_of(stored["fields"]))
        if not len(start.posteriors) == len(start.keys) == len(set(start.keys)):
            raise ValueError(f"{path} is damaged: it has not one key for each posterior")
    for key, fields in fit["pending"]:
        totals = {name: np.asarray(value, float) for name, value in fields.items()}
        start.pending[tuple(key)] = _statistics(start, totals, stored, path)
    return start


def _statistics(start: Start, totals: dict[str, Any], stored: dict[str, Any], path: str) -> Any:
    """Of a group that is not yet proper. Their layout depends on how the model is spelt."""
    symbols = heading(start.module.Prior)["symbols"]
    if "symbols" not in stored and (start.conjugate.model.stacks or start.conjugate.in_plain_sums):
        totals = from_plain_sums(start.conjugate, totals, start.knowns_by_symbol)
    if stored.get("symbols", symbols) == symbols:
        with suppress(TypeError):
            return start.module.Statistics(**totals, **start.knowns)
    raise ValueError(
        f"{path} has groups that are not yet proper, so it needs the model as it was written: "
        f"{stored['model']}"
    )


def as_text(start: Start, fit: Posteriors, by: Sequence[str], layout: Mapping[str, Any]) -> str:
    """`layout` has the labels, the headers and the levels of what was read."""

    def fields(prior: Any) -> Any:
        return prior and json.loads(prior.to_json())["fields"]

    totals = [field.name for field in start.conjugate.summary.fields]
    stored = heading(start.module.Prior) | {"fields": fields(fit.after if by else fit.after[0])}
    if fit.after and fit.after._headers:
        stored["headers"] = fit.after._headers
    stored["fit"] = {
        "by": list(by),
        "keys": fit.keys,
        "pending": [
            [key, {name: np.asarray(getattr(statistics, name), str).tolist() for name in totals}]
            for key, statistics in fit.pending.items()
        ],
        "start": fields(start.prior),
        "base": start.base.replace("empirical", ""),
        "knowns": {name: np.asarray(value).tolist() for name, value in start.knowns.items()},
        **layout,
    }
    return json.dumps(stored, ensure_ascii=False) + "\n"


def require_same_columns(
    stored: Mapping[str, Any], by: Sequence[str], layout: Mapping[str, Any], is_of_vectors: bool
) -> None:
    """A saved fit fixes the grouping, and what each place of a vector stands for."""
    if [*map(folded, stored.get("by", by))] != [*map(folded, by)]:
        raise ValueError(f"the saved prior is by {stored['by']}, but this fit is by {list(by)}")
    theirs, mine = stored.get("labels", []), layout["labels"]
    plain = folded if is_of_vectors else str
    if theirs and mine and [*map(plain, theirs)] != [*map(plain, mine)]:
        kind = "columns" if is_of_vectors else "labels"
        raise ValueError(f"the saved prior has the {kind} {','.join(theirs)}, in that order")
    before = {
        folded(h): name for name, headers in stored.get("columns", {}).items() for h in headers
    }
    for name, headers in layout["columns"].items():
        was = stored.get("columns", {}).get(name)
        for header in (
            h for h in headers if was and folded(h) in before and folded(h) not in map(folded, was)
        ):
            raise ValueError(
                f"in the saved prior the column {header!r} was {before[folded(header)]}, not {name}"
            )
