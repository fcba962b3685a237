"""What conjsym raises."""

Span = tuple[int, int]

_EXCERPT_WIDTH = 90


class SpecError(ValueError):
    """A model that cannot be read, or that makes no sense as written."""

    def __init__(self, message: str, span: Span | None = None, hint: str = "") -> None:
        super().__init__(message)
        self.message, self.span, self.hint = message, span, hint
        self.text = ""

    def __str__(self) -> str:
        return "\n".join(filter(None, [self.message, self._excerpt(), self.hint]))

    def _excerpt(self) -> str:
        """The line at fault, with carets under the place."""
        if self.span is None or not self.text:
            return ""
        start, end = self.span
        first = max(self.text.rfind("\n", 0, start) + 1, start - _EXCERPT_WIDTH // 2 - 20)
        line = self.text[first : first + _EXCERPT_WIDTH].partition("\n")[0]
        line = "".join(letter if letter.isprintable() else " " for letter in line)
        carets = "^" * max(1, min(end, first + len(line)) - start)
        number = self.text.count("\n", 0, start) + 1
        margin = f"  line {number}: " if "\n" in self.text.strip() else "  "
        return f"{margin}{line.rstrip()}\n{' ' * (len(margin) + start - first)}{carets}"


class NoModuleError(ValueError):
    """A module was asked of a derivation that found no prior."""


class Undecidable(Exception):
    """A stage met something that it cannot settle. The verdict is then `undecided`."""
