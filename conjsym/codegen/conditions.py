"""Conditions as a module tests them, each with the words for its error."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.least_squares import LeftoverOf
from conjsym.algebra.space import Domain
from conjsym.algebra.text import condition_text, domain_text
from conjsym.codegen.printer import Printer

_ARRAY_TESTS: dict[str, list[str]] = {
    "vector": [],
    "rectangular_matrix": [],
    "positive_vector": ["rt.lowest({0}) > 0"],
    "count_vector": ["rt.is_counts({0})"],
    "simplex": ["rt.is_shares({0})"],
    "unit_vector": ["rt.is_unit({0})"],
    "matrix": ["rt.is_definite({0})"],
    "label": ["rt.is_label({0}, {1})"],
}


@dataclass(frozen=True)
class Check:
    test: str
    words: str
    uses: Expr  # what the test holds

    def __str__(self) -> str:
        return f'yield {self.test}, "{self.words}"'


def checks_of(conditions: Iterable[Expr], show: Printer) -> list[Check]:
    def words(c: Expr) -> str:
        return condition_text(c.replace(LeftoverOf, lambda _: Symbol("the residual")))

    return [Check(show.condition(c), words(c), c) for c in conditions if c != 1]


def membership(
    domains: Mapping[Symbol, Domain], show: Printer, labels: Mapping[Symbol, Expr]
) -> list[Check]:
    """Checks that each symbol is in its domain. `labels` has the number of each label's values."""
    found = []
    for symbol, domain in domains.items():
        name, size = show(symbol), labels.get(symbol, sp.S.One)
        if domain.array:
            tests = [test.format(name, show(size)) for test in _ARRAY_TESTS[domain.array]]
        elif domain.members is not None and not _is_range(domain):
            tests = [f"np.isin({name}, {show.tuple(domain.members)})"]
        else:
            tests = [show.condition(c) for c in domain.conditions(symbol)]
            if domain.integer and domain.low.is_nonnegative:
                tests = [
                    f"rt.is_count({name})",
                    *tests[domain.low == 0 and domain.low_closed :],
                ]
            elif domain.integer:
                tests.append(f"rt.is_whole({name})")
        if tests:
            uses = sp.Tuple(symbol, size, *(() if domain.array else (domain.low, domain.high)))
            found.append(Check(conjunction(tests), domain_text(symbol, domain), uses))
    return found


def _is_range(domain: Domain) -> bool:
    return domain.integer and len(domain.members or ()) == domain.high - domain.low + 1


def conjunction(tests: Sequence[str]) -> str:
    if len(tests) < 2:
        return "".join(tests)
    # Only a comparison binds more loosely than &.
    loose = (isinstance(ast.parse(test, mode="eval").body, ast.Compare) for test in tests)
    return " & ".join(
        f"({test})" if wrap else test for test, wrap in zip(tests, loose, strict=True)
    )
