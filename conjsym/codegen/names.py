"""The user's symbols as Python names. Where one collides with a name of ours, ours yields."""

import keyword
from collections.abc import Collection, Container

from sympy import Symbol

# A known constant with one of these names is an attribute with an underscore after it.
RESERVED = {
    *("update", "absorb", "logpdf", "marginal", "mean", "variance", "mode", "interval", "sample"),
    *("predictive", "predictive_logpdf", "predictive_sample", "log_evidence"),
    *("log_normalizer", "log_normalizer_error", "weights", "forget", "concatenate", "of"),
    *("save", "load", "to_json", "from_json", "from_statistics", "from_observations"),
    *("probability_above", "probability_greater", "expected_loss", "attainable", "propriety"),
    *("log_kernel", "draw", "marginals", "peak", "profile", "update_rule", "initial", "enough"),
    *("blend", "predictive_law", "predictive_bounds", "starts_without_rows", "has_proper_start"),
    *("predicts_from_nodes", "fields_from_sums"),
    *("can_forget", "staticmethod", "classmethod", "TYPE_CHECKING", "Statistics", "Prior"),
}


def yielding(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def python_names(symbols: Collection[Symbol]) -> dict[Symbol, str]:
    """Each symbol's keyword in the module."""
    taken, names = {symbol.name for symbol in symbols}, {}
    for symbol in symbols:
        # A named tuple's field cannot start with an underscore.
        name = symbol.name.lstrip("_")
        name = name if name.isidentifier() else f"v{name}"
        while keyword.iskeyword(name) or (name != symbol.name and name in taken):
            name += "_"
        taken.add(name)
        names[symbol] = name
    return names
