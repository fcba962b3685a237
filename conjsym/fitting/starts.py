"""Where a fit starts from, and the file that lets the next one carry on."""

import inspect
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from conjsym.derivation import Derivation, derive
from conjsym.fitting.reading import Key
from conjsym.language.syntax import canonical

BASES = ("flat", "natural", "jeffreys", "empirical")


@dataclass
class Start:
    """The prior of a new group, and what is already known of the groups of a saved file."""

    derivation: Derivation
    knowns: dict[str, Any]
    prior: Any = None  # None over an improper base
    base: str = ""
    posteriors: dict[Key, Any] = field(default_factory=dict)
    pending: dict[Key, Any] = field(default_factory=dict)  # statistics too few to be proper
    labels: Sequence[str] = ()
    by: Sequence[str] | None = None

    @property
    def module(self) -> ModuleType:
        return self.derivation.load()


def with_base(derivation: Derivation, base: str) -> Derivation:
    model = derivation.model
    assert model is not None
    if model.priors and base != "empirical":
        raise ValueError(f"the model has its own prior, so it cannot take --prior {base}")
    if base in ("natural", "jeffreys"):
        return derive(f"{derivation.spec}\n{', '.join(map(str, model.parameters))} ~ {base}")
    return derivation


def from_options(derivation: Derivation, words: Sequence[str], values: Mapping[str, Any]) -> Start:
    """`words` are bases or a saved file; `values` are hyperparameters and known constants."""
    if len(words) > 1:
        raise ValueError(f"give one prior, not {' and '.join(words)}")
    if words and words[0] not in BASES:
        if values:
            raise ValueError(
                f"a saved prior holds all its values, so {min(values)} cannot be given too"
            )
        return _load(derivation, Path(words[0]))
    base = words[0] if words else ""
    derivation = with_base(derivation, base) if base else derivation
    module, prior = derivation.load(), derivation.prior
    assert prior is not None
    accepted = inspect.signature(module.Prior).parameters
    given = {
        name + "_" * (name not in accepted and name + "_" in accepted): value
        for name, value in values.items()
    }
    if unknown := given.keys() - accepted.keys():
        raise ValueError(f"the prior has no {min(unknown)}: it takes {', '.join(accepted)}")
    names = module.Prior._names[len(prior.fields) :]
    start = Start(derivation, {name: given[name] for name in names if name in given}, base=base)
    own = {str(symbol) for each in prior.model.priors for symbol in each.symbols}
    if missing := [
        name for name in names if name not in given and not (base == "empirical" and name in own)
    ]:
        raise ValueError(f"give the constant {missing[0]}, as --prior {missing[0]}=VALUE")
    if given.keys() - start.knowns.keys():
        if base:
            raise ValueError(f"give either --prior {base} or hyperparameters, not both")
        start.prior = _construct(module, given)
    elif not base and not prior.model.priors:
        fields = " ".join(
            f"--prior {name}=VALUE"
            for name in accepted
            if name not in names and not name.endswith("_root")
        )
        raise ValueError(
            f"choose a prior: give {fields}, or --prior with one of {', '.join(BASES)}, or a "
            "saved file"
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
    if _is_batch(start.prior):
        raise ValueError("--prior takes one prior for all groups, not a list of them")
    return start


def _construct(module: ModuleType, given: Mapping[str, Any]) -> Any:
    try:
        return module.Prior(**given)
    except TypeError as error:
        raise ValueError(
            f"the prior is incomplete: {str(error).partition('() ')[2] or error}"
        ) from None


def _load(derivation: Derivation, path: Path) -> Start:
    if not path.is_file():
        raise ValueError(
            f"--prior {path} is no file, no NAME=VALUE, and none of {', '.join(BASES)}"
        )
    try:
        stored = json.loads(path.read_bytes())
        fit = stored.get("fit", {})
    except (ValueError, AttributeError):
        raise ValueError(f"{path} is not a saved prior") from None
    if fit.get("base") in ("natural", "jeffreys") and stored.get("model") != canonical(
        derivation.spec
    ):
        derivation = with_base(derivation, fit["base"])
    module = derivation.load()
    assert derivation.prior is not None

    def prior_of(fields: Any) -> Any:
        return module.Prior.from_json(json.dumps(stored | {"fields": fields}))

    if not fit:  # a module saved it
        prior = prior_of(stored.get("fields"))
        if _is_batch(prior):
            raise ValueError(
                f"{path} holds a batch with no group keys, so its members cannot be matched"
            )
        count = len(derivation.prior.fields)
        return Start(
            derivation, dict(list(zip(prior._names, prior._values, strict=False))[count:]), prior
        )
    if (stored.get("version"), stored.get("model")) != (1, canonical(derivation.spec)):
        prior_of({})  # which says what is wrong
    start = Start(
        derivation,
        fit["knowns"],
        fit["start"] and prior_of(fit["start"]),
        fit["base"],
        labels=fit["labels"],
        by=fit["by"],
    )
    if keys := [tuple(key) for key in fit["keys"]]:
        saved = prior_of(stored["fields"])
        start.posteriors = dict(zip(keys, saved if fit["by"] else [saved], strict=True))
    for key, fields in fit["pending"]:
        start.pending[tuple(key)] = module.Statistics(
            **{n: np.asarray(v, float) for n, v in fields.items()}, **fit["knowns"]
        )
    return start


def _is_batch(prior: Any) -> bool:
    try:
        return len(prior) > 0
    except TypeError:
        return False


def saved_text(
    start: Start,
    by: Sequence[str],
    posteriors: Mapping[Key, Any],
    pending: Mapping[Key, Any],
    labels: Sequence[str],
) -> str:
    """The module's own file for the proper groups, with what only `fit` needs under "fit"."""
    module, prior = start.module, start.derivation.prior
    assert prior is not None
    stored = {
        "format": "conjsym-prior",
        "version": 1,
        "model": canonical(start.derivation.spec),
        "fields": None,
    }
    if posteriors:
        stored = json.loads(
            (module.Prior.concatenate(posteriors.values()) if by else posteriors[()]).to_json()
        )
    totals = [field.name for field in prior.summary.fields]
    stored["fit"] = {
        "by": list(by),
        "keys": list(posteriors),
        "pending": [
            [key, {n: np.asarray(getattr(s, n), str).tolist() for n in totals}]
            for key, s in pending.items()
        ],
        "start": start.prior and json.loads(start.prior.to_json())["fields"],
        "base": start.base.replace("empirical", ""),
        "knowns": {name: np.asarray(value).tolist() for name, value in start.knowns.items()},
        "labels": list(labels),
    }
    return json.dumps(stored, ensure_ascii=False) + "\n"
