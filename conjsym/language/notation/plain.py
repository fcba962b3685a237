"""A model's plain form, as text."""

import re
import unicodedata
from collections.abc import Iterable

from conjsym.language.notation.spellings import SIGNS
from conjsym.language.syntax import Node

_BINDING = {"sum": 0, "product": 1, "signed": 1, "power": 2}
_JOINED = {
    **dict.fromkeys(["list", "names", "arguments"], ", "),
    **dict.fromkeys(["chain", "declare"], " "),
    "equals": " = ",
    "propto": " propto ",
    "follows": " ~ ",
    "member": " in ",
    "keyword": "=",
}


def written(node: Node) -> str:
    parts = node.parts
    match node.kind:
        case "sum":
            return " ".join(_operand(part, 1) for part in parts)
        case "product":
            return "".join(_operand(part, 1 if i == 0 else 2) for i, part in enumerate(parts))
        case "signed":
            return parts[0].text + _operand(parts[1], 2)
        case "power":
            return f"{_operand(parts[0], 3)}^{_operand(parts[1], 3)}"
        case "factorial":
            return f"{_operand(parts[0], 3)}!"
        case "call":
            return f"{parts[0].text}({''.join(map(written, parts[1:]))})"
        case "indexed":
            return f"{parts[0].text}[{written(parts[1])}]"
        case "bracket":
            return f"[{' '.join(map(written, parts))}]"
        case "members":
            return f"{{{', '.join(map(written, parts))}}}"
        case "define":
            return "{} {} = {}".format(*map(written, parts))
    return node.text + _JOINED.get(node.kind, "").join(map(written, parts))


def _operand(node: Node, at_least: int) -> str:
    return written(node) if _BINDING.get(node.kind, 3) >= at_least else f"({written(node)})"


def plain_form(clauses: Iterable[Node], text: str) -> str:
    """The user's own text, where that is plain already."""
    plain = "; ".join(map(written, clauses))
    return text if _letters(plain) == _letters(text) else plain


def _letters(text: str) -> str:
    """What is left without comments, brackets and spacing, and with one spelling of each sign."""
    text = re.sub(r"#[^\r\n]*", "", text).translate(
        str.maketrans({"²": "^2", "³": "^3", "∞": "inf"})
    )
    signs = re.sub(r"\*\*|[−–×·⋅≤≥≠∣∝∈]", lambda found: SIGNS[found[0]], text)
    words = re.findall(r"\w+|[^\s();.\ufeff\u200b]", unicodedata.normalize("NFKC", signs))
    return " ".join(words)


def canonical(plain: str) -> str:
    """Less its comments and spacing. Saved priors are matched by this, so it must not change."""
    text = re.sub(r"#[^\r\n]*|[\ufeff\u200b]", " ", plain)
    clauses, depth = [""], 0
    for at, letter in enumerate(text):
        depth += (letter in "([{") - (letter in ")]}")
        is_end = letter == ";" or (letter in "\r\n" and not _goes_on(clauses[-1], text[at:]))
        if is_end and not depth:
            clauses.append("")
        else:
            clauses[-1] += letter
    return ";".join(
        re.sub(r"(?<!\w) | (?!\w)", "", " ".join(c.split())) for c in clauses if c.strip()
    )


def _goes_on(before: str, after: str) -> bool:
    return before.rstrip().endswith(tuple("+-*/^=~,")) or after.lstrip().startswith(tuple("+*/"))
