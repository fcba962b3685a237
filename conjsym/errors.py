"""What conjsym raises."""

import re
from collections.abc import Iterable, Sequence

Span = tuple[int, int]
Edit = tuple[Span, str]  # a stretch of the model's text, and what to write in its place

_EXCERPT_WIDTH = 90


class SpecError(ValueError):
    """A model that cannot be read, or that makes no sense as written.

    `corrections` are whole models that can be read: for a question one for each reading, and
    otherwise at most one. They come from the `mends`, each of which is some edits to try.
    """

    def __init__(
        self,
        message: str,
        span: Span | None = None,
        hint: str = "",
        mends: Sequence[list[Edit]] = (),
        is_question: bool = False,
    ) -> None:
        super().__init__(message)
        self.message, self.span, self.hint = message, span, hint
        self.mends, self.is_question = mends, is_question
        self.text = ""
        self.corrections: list[str] = []

    def __str__(self) -> str:
        models = ["  " + each.strip().replace("\n", "\n  ") for each in self.corrections]
        lead = ("", "This can be read:", "Write one of these:")[min(len(models), 2)]
        offered = _printable("\nor\n".join(models))
        return "\n".join(filter(None, [self.message, self._excerpt(), self.hint, lead, offered]))

    def _excerpt(self) -> str:
        """The line at fault, with carets under the place."""
        if self.span is None or not self.text:
            return ""
        start, end = self.span
        first = max(self.text.rfind("\n", 0, start) + 1, start - _EXCERPT_WIDTH // 2 - 20)
        line = self.text[first : first + _EXCERPT_WIDTH].partition("\n")[0]
        line = _printable(line)
        carets = "^" * max(1, min(end, first + len(line)) - start)
        number = self.text.count("\n", 0, start) + 1
        margin = f"  line {number}: " if "\n" in self.text.strip() else "  "
        return f"{margin}{line.rstrip()}\n{' ' * (len(margin) + start - first)}{carets}"


class MassError(SpecError):
    """A formula is no density on its domains, so perhaps a domain is missing."""


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)


def edited(text: str, edits: Iterable[Edit]) -> str:
    for (start, end), new in sorted(edits, key=lambda edit: edit[0])[::-1]:
        text = text[:start] + new + text[end:]
    return text


class NoModuleError(ValueError):
    """A module was asked of a derivation that found no prior."""


class FitError(ValueError):
    """Its `words` name the command's options. In Python, those are keywords."""

    def __init__(self, words: str) -> None:
        super().__init__(words)
        self.words = words

    def __str__(self) -> str:
        words = self.words.replace("--column ", "--columns ")
        return re.sub(r"(?<!\S)--([a-z][a-z-]+)", lambda m: f"`{m[1].replace('-', '_')}`", words)


class Undecidable(Exception):
    """A stage met something that it cannot settle. The verdict is then `undecided`."""
