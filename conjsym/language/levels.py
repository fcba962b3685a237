"""Which statements are of data and which of unknowns, and whether they make several levels."""

from collections.abc import Sequence

from conjsym.language.expressions import is_density_call
from conjsym.language.indices import Indices
from conjsym.language.prior_clauses import is_prior, subjects_of
from conjsym.language.syntax import Node


def priors_among(statements: Sequence[Node], indices: Indices) -> list[Node]:
    """With indices, a statement is of data just if no other depends on it."""
    subjects = {clause: subjects_of(clause) for clause in statements}
    for name, node in indices.observed.items():
        if not any(name in each for each in subjects.values()):
            raise node.fail(f"{name} is declared observed, but has no statement", "Remove this.")

    # A condition belongs to the earliest statement that it names, which depends on the others.
    bounds: set[str] = set()
    for names in (indices.names_in(c) for c in indices.mentions if c.kind == "chain"):
        bounds.update(*[subjects[c] for c in statements if subjects[c] & names][1:])

    def is_of_unknowns(clause: Node) -> bool:
        if subjects[clause] & indices.observed.keys():
            return False
        head = clause.parts[0]
        if not indices.indexed or (head.kind == "call" and not is_density_call(head)):
            return is_prior(clause, list(statements))
        others = (indices.names_in(c) - subjects[c] for c in statements if c is not clause)
        is_unused_prior = not subjects[clause] & indices.indexed and is_prior(clause, [*statements])
        return is_unused_prior or bool(subjects[clause] & bounds.union(*others))

    return list(filter(is_of_unknowns, statements))


def has_levels(statements: Sequence[Node], priors: Sequence[Node], indices: Indices) -> bool:
    """Whether an unknown has an index, or occurs only in priors."""
    unknowns = set().union(*map(subjects_of, priors))
    in_data = set().union(*(indices.names_in(c) for c in statements if c not in priors))
    in_priors = set().union(*(indices.names_in(c) - subjects_of(c) for c in priors))
    return bool(unknowns & (indices.indexed | (in_priors - in_data)))
