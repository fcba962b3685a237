"""From `--prior` to the start of a fit."""

import inspect
import json
from collections.abc import Mapping
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from conjsym.algebra.arrays import rank_of, size_of
from conjsym.derivation import Derivation, with_base
from conjsym.fitting import saved
from conjsym.fitting.batches import is_batch
from conjsym.fitting.names import keywords
from conjsym.fitting.start import Start, known_names

IMPROPER_BASES = ("flat", "natural", "jeffreys")
_BASES = (*IMPROPER_BASES, "empirical")


class Origin:
    """The model is settled at once. The start needs the module, and can wait for a spare moment."""

    def __init__(self, derivation: Derivation, prior: Any, values: Mapping[str, Any]) -> None:
        """`prior` is a base, or something saved. `values` are hyperparameters and constants."""
        self.word, self._values = prior if isinstance(prior, str) else "", values
        self._stored = None if prior is None or self.word in _BASES else _read(prior, values)
        base = self.word if self._stored is None else saved.base_to_add(derivation, self._stored)
        self._derivation = with_base(derivation, base.replace("empirical", ""))
        assert self._derivation.prior is not None
        self.conjugate = self._derivation.prior
        self.of_last_fit: Mapping[str, Any] = (self._stored or {}).get("fit") or {}
        self.headers: Mapping[str, list[str]] = (self._stored or {}).get("headers") or {}
        self.sizes: dict[Any, int] = {}  # as the columns show them

    @cached_property
    def start(self) -> Start:
        if self._stored is None:
            return _from_values(self._derivation, self.word, self._with_arrays())
        return saved.as_start(self._derivation, self._stored, self.word or "the prior")

    def _with_arrays(self) -> dict[str, Any]:
        """A number stands for a vector of equal entries, or for that multiple of the identity."""
        values = dict(self._values)
        for symbol, field in keywords(self.conjugate, self.conjugate.fields).items():
            size = size_of(symbol).xreplace(self.sizes) if rank_of(symbol) else None
            for name in {field, field.removesuffix("_root")} & values.keys():
                if size and not getattr(size, "free_symbols", ()) and np.ndim(values[name]) == 0:
                    values[name] = values[name] * (np.ones, np.eye)[rank_of(symbol) - 1](int(size))
        if values.keys() - known_names(self._derivation).keys():
            accepted = inspect.signature(self._derivation.load().Prior).parameters
            values = {
                str(size): n for size, n in self.sizes.items() if str(size) in accepted
            } | values
        return values

    def prepare(self) -> Start:
        """Do all that needs no rows."""
        start = self.start
        import_module("scipy.special")  # which the module would import at its first summary
        return start


def _read(prior: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    if values:
        raise ValueError(
            f"a saved prior holds all its values, so {min(values)} cannot be given too"
        )
    if write := getattr(prior, "saved_text", None) or getattr(prior, "to_json", None):
        return json.loads(write())
    if not (isinstance(prior, str) and Path(prior).is_file()):
        raise ValueError(
            f"--prior {prior} is no file, no NAME=VALUE, and none of {', '.join(_BASES)}"
        )
    return saved.parsed(Path(prior))


def _from_values(derivation: Derivation, base: str, values: Mapping[str, Any]) -> Start:
    module, prior = derivation.load(), derivation.prior
    assert prior is not None
    accepted = inspect.signature(module.Prior).parameters
    given = {
        name + "_" * (name not in accepted and name + "_" in accepted): value
        for name, value in values.items()
    }
    if unknown := given.keys() - accepted.keys():
        raise ValueError(
            f"{min(unknown)} is no hyperparameter: the prior takes {', '.join(accepted)}"
        )
    for symbol, name in keywords(prior, prior.knowns).items():
        if np.ndim(given.get(name, 0)) > rank_of(symbol):
            raise ValueError(f"{name} takes one value for all groups, not a list of them")
    names = known_names(derivation)
    start = Start(derivation, {name: given[name] for name in names if name in given}, base=base)
    own = set(map(str, prior.model.prior_symbols))
    if missing := [
        name for name in names if name not in given and not (base == "empirical" and name in own)
    ]:
        raise ValueError(f"give the constant {missing[0]}, as --known {missing[0]}=VALUE")
    if given.keys() - start.knowns.keys():
        if base:
            raise ValueError(f"give either --prior {base} or hyperparameters, not both")
        start.prior = _construct(module, given)
    elif not base and not prior.model.priors:
        fields = ",".join(
            f"{name}=VALUE" for name in accepted if name not in names and not name.endswith("_root")
        )
        raise ValueError(
            f"choose a prior: give --prior {fields}, or one of {', '.join(_BASES)}, or a saved file"
        )
    elif not base and (own - given.keys()):
        raise ValueError(
            f"give the prior's own symbols, as --prior {min(own - given.keys())}=VALUE"
        )
    elif not base:
        try:
            start.prior = module.Prior(**given)
        except (TypeError, ValueError):  # the model's own base is improper
            start.prior = None
    if is_batch(start.prior):
        raise ValueError("--prior takes one prior for all groups, not a list of them")
    return start


def _construct(module: ModuleType, given: Mapping[str, Any]) -> Any:
    try:
        return module.Prior(**given)
    except TypeError as error:
        raise ValueError(
            f"the prior is incomplete: {str(error).partition('() ')[2] or error}"
        ) from None
