"""A model's tokens, cut into clauses: at `;`, line ends, commas and words such as `for`."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from conjsym.language.notation.spellings import (
    COMPARISONS,
    CONJUNCTIONS,
    DECLARATIONS,
    INDEPENDENT,
    OTHERWISE,
    RELATIONS,
)
from conjsym.language.notation.tokens import ends_a_value, span_of
from conjsym.language.syntax import Node

Clause = list[Node]

_BREAKS = ("line", "break", "row")
_LEADING_ON = {"+", "-", "*", "/", "^", *RELATIONS}  # after which a line goes on
_GOING_ON = {"+", "*", "/", "=", "propto"}  # with which it goes on


def clauses_of(tokens: Sequence[Node], is_tex: bool) -> list[Clause]:
    tokens = _with_words_as_signs(list(_without_otherwise(list(_with_cases_opened(tokens)))))
    clauses: list[Clause] = []
    for run in _split(list(_with_breaks_settled(tokens)), ";"):
        if [token.kind for token in _trimmed(run)] == ["()"] and _has_relation(run[0].parts):
            run = list(run[0].parts)
        is_fragment = is_tex and not _has_relation(run) and not is_declaration(run)
        if clauses and is_fragment and _has_relation(clauses[-1]):
            clauses[-1] += run  # TeX takes no notice of a line's end
        else:
            clauses += _cut_at_commas(run)
    return [
        _with_word_first(_without_squares(clause)) for clause in map(_trimmed, clauses) if clause
    ]


def _without_squares(clause: Clause) -> Clause:
    """`known σ²` declares σ."""
    if not {clause[0].text, clause[-1].text} & DECLARATIONS or _has_relation(clause):
        return clause
    return [
        t
        for t in clause
        if t.kind not in ("^", "superscript") and [n.text for n in t.walk() if n.text] != ["2"]
    ]


def _with_word_first(clause: Clause) -> Clause:
    """`a, b known` is `known a, b`."""
    is_last = clause[-1].text in DECLARATIONS and clause[0].text not in DECLARATIONS
    is_list = {token.kind for token in clause} <= {"NAME", ","} and len(clause) % 2 == 0
    return [clause[-1], *clause[:-1]] if is_last and is_list else clause


def _split(tokens: Sequence[Node], *signs: str) -> list[Clause]:
    return [list(run) for is_sign, run in groupby(tokens, lambda t: t.kind in signs) if not is_sign]


def _has_relation(tokens: Sequence[Node]) -> bool:
    return any(token.kind in RELATIONS for token in tokens)


def is_declaration(clause: Sequence[Node]) -> bool:
    """Whether it is a word and then names. A misspelt word is one too, and is refused later."""
    kinds = [token.kind for token in clause]
    is_list = set(kinds) <= {"NAME", ",", "[]"} and len(clause[0].text) > 2
    return kinds[:2] == ["NAME", "NAME"] and (is_list or clause[0].text in ("let", *DECLARATIONS))


def _with_cases_opened(tokens: Sequence[Node]) -> Iterator[Node]:
    """One row is a formula and its domain. Several are each multiplied by their bracket."""
    for token in tokens:
        if token.kind != "cases":
            yield token
            continue
        rows = [_split(row, "&") for row in _split(token.parts, "row")]
        if any(len(row) != 2 for row in rows):
            raise token.fail("each case needs a value, then &, and then its condition")
        rows = [[_trimmed(cell) for cell in row] for row in rows]
        rows = [row for row in rows if [each.text for each in row[0]] != ["0"]]
        terms = []
        for value, condition in rows:
            if not value or not condition or condition[0].text in OTHERWISE:
                raise token.fail("this case needs a condition of its own, unless its value is 0")
            terms += [token.made("+", text="+"), Node("()", span_of(value), "", (*value,))]
            events = [each for each in condition if each.text != "if"]
            terms.append(Node("[]", span_of(condition), "", (*events,)))
        if len(rows) == 1:
            yield from (terms[1], token.made(";"), *rows[0][1])
        else:
            yield token.made("()", *terms[1:])


def _without_otherwise(tokens: list[Node]) -> Iterator[Node]:
    """A density is 0 outside its domain, whether or not that is said."""
    for at in reversed([i for i, token in enumerate(tokens) if token.text in OTHERWISE]):
        before = (i for i in reversed(range(at)) if tokens[i].kind not in (",", "&", "break"))
        if (zero := next(before, None)) and tokens[zero].text in ("0", "zero"):
            tokens[zero - (tokens[zero - 1].kind == "=") : at + 1] = [tokens[at].made(";")]
    return (token for token in tokens if token.kind != "&")


def _with_words_as_signs(tokens: list[Node]) -> list[Node]:
    """Any word can be a symbol, so each is judged by its neighbours."""
    edge = Node(";", (0, 0))
    around = list(zip([edge, *tokens], tokens, [*tokens[1:], edge], strict=False))
    symbols = {each.text for token in tokens for part in token.parts for each in part.walk()}
    symbols -= {"and"}
    for before, token, after in around:
        is_operand = after.kind in {"*", "/", "^", *RELATIONS} or before.kind in _LEADING_ON
        is_operand &= token.text not in INDEPENDENT or "~" not in (before.kind, after.kind)
        if is_operand or before.text in ("let", *DECLARATIONS):
            symbols.add(token.text)
    found = []
    for before, token, after in around:
        follows_a_value = ends_a_value(before) and before.text not in ("let", *DECLARATIONS)
        if token.kind != "NAME":
            found.append(token)
        elif token.text in ("in", "propto") and follows_a_value:
            found.append(token.made(token.text, text=token.text))
        elif token.text in CONJUNCTIONS - symbols and after.kind not in (",", ";"):
            found.append(token.made(";"))
        elif token.text not in INDEPENDENT - symbols or not _says_independent(before, after):
            found.append(token)
    return found


def _says_independent(before: Node, after: Node) -> bool:
    """Whether such a word stands beside the ~, or after the density."""
    is_first = before.kind == "~" or (ends_a_value(before) and after.kind == "~")
    return is_first or (before.kind in ("()", ",") and after.kind in (";", ",", "line", "."))


def _with_breaks_settled(tokens: Sequence[Node]) -> Iterator[Node]:
    runs = [list(run) for _, run in groupby(tokens, lambda token: token.kind in _BREAKS)]
    for at, run in enumerate(runs):
        if run[0].kind not in _BREAKS:
            yield from run
        elif 0 < at < len(runs) - 1:
            before, after = runs[at - 1][-1].kind, runs[at + 1][0].kind
            is_in_a_list = before == "," and all(token.kind == "line" for token in run)
            if not (before in _LEADING_ON or after in _GOING_ON or is_in_a_list):
                yield run[0].made(";")


def _cut_at_commas(run: Clause) -> Iterator[Clause]:
    """A piece with no relation joins the next, as in `a, b > 0`, unless it continues a list."""
    commas = [at for at, token in enumerate(run) if token.kind == ","]
    pieces = [run[a:b] for a, b in zip([0, *commas], [*commas, None], strict=True)]
    clause = pieces[0]
    waiting: Clause = []
    for piece in pieces[1:]:
        if _has_relation(piece) or (
            piece[1:] and is_declaration(_with_word_first(_without_squares(piece[1:]) or piece))
        ):
            is_whole = (
                _has_relation(clause) or is_declaration(clause or piece) or _is_density(clause)
            )
            if is_whole and not _shares_a_chain(clause, waiting + piece):
                yield clause
                clause, waiting = (waiting + piece)[1:], []
            else:
                clause, waiting = clause + waiting + piece, []
        elif not waiting and clause and _continues(clause, piece[1:]):
            clause += piece
        else:
            waiting += piece
    yield clause + waiting


def _is_density(clause: Clause) -> bool:
    return bool(clause) and clause[-1].kind == "()"


def _continues(clause: Clause, piece: Clause) -> bool:
    """Whether the piece is one more value of a list such as 0, 1, ..., n, or one more name."""
    if is_declaration(clause) or not piece:
        return True
    if not {"=", "in"} & {token.kind for token in clause} or _is_density(clause):
        return False
    is_last = [token.kind for token in clause[-2:]] == [",", ".."]
    is_size = len(piece) > 1 or piece[0].text.lower() in ("n", "m", "k", "inf")
    return piece[0].kind in ("NUMBER", "-", "..") or (is_last and is_size)


def _shares_a_chain(first: Clause, second: Clause) -> bool:
    """Whether the two may be one, as in 0 < a, b < 1."""
    signs = [[t.kind for t in each if t.kind in RELATIONS] for each in (first, second)]
    is_pair = all(len(each) == 1 and each[0] in COMPARISONS for each in signs)
    is_bound = first[0].kind in ("NUMBER", "-") and second[1].kind == "NAME"
    return is_pair and is_bound and signs[0][0][0] == signs[1][0][0]


def _trimmed(clause: Clause) -> Clause:
    """Without its punctuation."""
    words = [at for at, token in enumerate(clause) if token.kind not in (",", ".")]
    return clause[words[0] : words[-1] + 1] if words else []
