"""Matrix notation in a normal's arguments: sigma^2 I, and a matrix times a vector."""

import re
from collections.abc import Sequence
from dataclasses import replace

from conjsym.language.densities import find_density
from conjsym.language.expressions import is_density_call
from conjsym.language.notation.aliases import factors_of
from conjsym.language.notation.heads import names_in
from conjsym.language.notation.plain import written
from conjsym.language.syntax import Node

_IDENTITY = re.compile(r"I(_\w)?")


def with_matrices(clauses: Sequence[Node]) -> list[Node]:
    declared = {
        name.text: clause.parts[0].text
        for clause in clauses
        if clause.kind == "declare"
        for name in clause.parts[1].parts
        if clause.parts[0].text not in ("known", "covariate") or name.text == "I"
    }
    numbers = names_in(*(clause for clause in clauses if clause.kind in ("chain", "member")))

    def identity(node: Node) -> Node:
        is_identity = _IDENTITY.fullmatch(node.text) and node.text not in (*declared, *numbers)
        return (
            node.call("diag", node.made("number", text="1"))
            if node.kind == "name" and is_identity
            else node
        )

    def product(term: Node) -> Node:
        """Beside a vector that is declared, an undeclared symbol is a number."""
        if [f.kind for f in factors_of(term)] != ["name", "name"] or term.parts[1].text != "*":
            return term
        matrix, vector = (factor.text for factor in factors_of(term))
        is_capital = matrix[0].isupper() and not {matrix, vector} & {*declared, *numbers}
        is_matrix = declared.get(matrix) == "matrix" or is_capital
        return term.call("dot", *factors_of(term)) if is_matrix else term

    def arguments(call: Node) -> Node:
        density = call.kind == "call" and find_density(call.parts[0].text)
        at = 3 if density and is_density_call(call) else 1
        if not density or density.kind != "vector" or len(call.parts[at].parts) != 2:
            return call
        mean, spread = call.parts[at].parts
        terms = tuple(map(product, mean.parts))
        mean = replace(mean, parts=terms) if mean.kind == "sum" else product(mean)
        # Under our own names, a lone I has always been a symbol.
        lone = spread.parts[1] if spread.kind == "keyword" else spread
        is_ours = len(range(*call.parts[0].span)) == len(call.parts[0].text)
        spread = spread if is_ours and lone.kind == "name" else spread.mapped(identity)
        if (
            spread.kind == "power"
            and written(spread.parts[1]) == "-1"
            and spread.parts[0].text not in numbers
            and not is_ours
        ):
            spread = spread.call("inv", spread.parts[0])
        given = replace(call.parts[at], parts=(mean, spread))
        return replace(call, parts=(*call.parts[:at], given, *call.parts[at + 1 :]))

    return [clause.mapped(arguments) for clause in clauses]
