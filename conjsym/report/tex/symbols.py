"""Names as typeset symbols: lam is a lambda, mu0 has a subscript, and sigma2 is a square."""

import re
import unicodedata

from conjsym.language.notation.spellings import GREEK

_SHORT = {"lam": "lambda", "lamda": "lambda", "Lamda": "Lambda", "sig": "sigma", "eps": "epsilon"}
_PARTS = re.compile(r"([^\W\d_]+)(\d*)_*(.*)")
_OPERATIONS = {"over": "/", "minus": "-", "plus": "+", "inverse": "1/", "log": r"\log"}
_CENTRED = {"ss": "SS", "sp": "SP", "residual": "RSS"}


def spelt_out(name: str) -> str:
    """One spelling for all the names that are typeset alike: λ0, lam_0 and lambda0."""
    found = _PARTS.fullmatch(name)
    if found is None:
        return name
    head, digits, tail = found.groups()
    if len(head) == 1 and (
        letter := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(head, ""))
    ):
        head = letter[2].lower() if letter[1] == "SMALL" else letter[2].capitalize()
    head = _SHORT.get(head, head)
    if (head, digits) == ("sigma", "2"):
        head, digits = "sigma2", ""
    return "_".join(filter(None, [head, digits, tail]))


def word_tex(word: str) -> str:
    if word in GREEK:
        return f"\\{word} "
    if word.isascii() and (len(word) == 1 or word.isdigit()):
        return word
    return "\\" + ("mathrm" if word.isascii() else "text") + "{" + word.replace("_", r"\_") + "}"


def _formula_tex(words: list[str]) -> str:
    """A function that was spelt out to make a name, as a formula again: y_over_x."""
    return " ".join(_OPERATIONS.get(word) or word_tex(spelt_out(word)) for word in words)


def symbol_tex(name: str, ours: bool = False) -> str:
    if name.endswith("'"):
        tex = symbol_tex(name[:-1], ours)
        return f"{tex}'" if tex.endswith("}") and "^" not in tex else f"{{{tex}}}'"
    head, *indices = spelt_out(name).split("_")
    imagined = indices[:1] == ["0"]  # a statistic of the prior's imagined rows
    function = indices[1:] if imagined else indices
    if ours and head == "mean":
        bar = rf"\overline{{{_formula_tex(function)}}}"
        return f"{bar}_{{0}}" if imagined else bar
    if not head or not all(indices):
        return word_tex(name)
    if ours and head in ("ss", "scatter"):
        return rf"\mathrm{{SS}}_{{{'0,' if imagined else ''}{_formula_tex(function)}}}"
    if ours:
        head = _CENTRED.get(head, head)
        indices = [i for i in indices if i not in ("ss", "on")]
    subscript = (
        "_{" + ",".join(word_tex(spelt_out(index)) for index in indices) + "}" if indices else ""
    )
    return rf"\sigma {subscript}^{{2}}" if head == "sigma2" else word_tex(head) + subscript
