"""Where a fit starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from conjsym.derivation import Derivation
from conjsym.fitting.names import keywords
from conjsym.fitting.reading.keys import Key
from conjsym.prior.conjugate import ConjugatePrior


@dataclass
class Start:
    """The prior of a new group, and what is already known of the groups of a saved file."""

    derivation: Derivation
    knowns: dict[str, Any]  # by the module's keywords
    prior: Any = None  # None over an improper base
    base: str = ""
    keys: Sequence[Key] = ()
    posteriors: Any = None  # a batch, in the order of the keys
    pending: dict[Key, Any] = field(default_factory=dict)  # statistics too few to be proper

    @property
    def module(self) -> ModuleType:
        return self.derivation.load()

    @property
    def conjugate(self) -> ConjugatePrior:
        assert self.derivation.prior is not None
        return self.derivation.prior

    @property
    def knowns_by_symbol(self) -> dict[str, Any]:
        names = known_names(self.derivation)
        return {names[keyword]: value for keyword, value in self.knowns.items()}

    @property
    def categories(self) -> int:
        """How many the prior has, or 0 if it leaves that to the rows."""
        model = self.conjugate.model
        places = [i for i, p in enumerate(model.parameters) if model.space[p].array == "simplex"]
        return len(self.prior.mean()[places[0]]) if self.prior and len(places) == 1 else 0


def known_names(derivation: Derivation) -> dict[str, str]:
    """The module's keyword for each known constant, with the name that the model gives it."""
    prior = derivation.prior
    assert prior is not None
    return {keyword: symbol.name for symbol, keyword in keywords(prior, prior.knowns).items()}
