"""From a model's text to its clauses."""

from dataclasses import dataclass

from conjsym.errors import SpecError
from conjsym.language.notation import constants
from conjsym.language.notation.context import Context
from conjsym.language.notation.cutting import clauses_of
from conjsym.language.notation.heads import with_plain_heads
from conjsym.language.notation.matrices import with_matrices
from conjsym.language.notation.plain import plain_form
from conjsym.language.notation.symbols import Symbols
from conjsym.language.notation.tokens import is_latex, tokens_of
from conjsym.language.notation.trees import as_chains, tree_of
from conjsym.language.notation.variances import with_positive_roots, with_variances
from conjsym.language.syntax import Node


@dataclass(frozen=True)
class Reading:
    clauses: list[Node]
    plain: str
    # In the plain form, a name before a bracket is a function. If the model then fails, this asks.
    doubt: SpecError | None


def parse(text: str) -> Reading:
    symbols = Symbols(clauses_of(tokens_of(text), is_latex(text)))
    context = Context(symbols)
    trees = [tree_of(context.tagged(clause), text) for clause in symbols.clauses]
    clauses = [constants.as_definition(chain) for tree in trees for chain in as_chains(tree)]
    clauses = with_plain_heads(with_variances(constants.without_index_ranges(clauses)))
    clauses = with_matrices(constants.with_values(constants.with_functions(clauses)))
    if plain_form(clauses, text) != text:  # the plain form says all that it means
        clauses = with_positive_roots(clauses)
    plain, doubt = plain_form(clauses, text), next(iter(context.doubts), None)
    if doubt and plain != text:
        raise doubt
    return Reading(clauses, plain, doubt)


def parse_formula(formula: str) -> Node:
    """One of our own, which needs none of the conventions."""
    symbols = Symbols([tokens_of(formula)])
    return tree_of(Context(symbols).tagged(symbols.clauses[0]), formula).parts[0]
