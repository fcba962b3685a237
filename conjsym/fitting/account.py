"""What was read and what was left out, in sentences."""

import unicodedata
from collections.abc import Iterable

from conjsym.fitting.options import Options
from conjsym.fitting.request import Reading
from conjsym.fitting.start import Start


def account_of(start: Start, reading: Reading, options: Options) -> list[str]:
    total = sum(reading.rows)
    amount = _counted(total, "row") + f" in {_counted(len(reading.keys), 'group')}" * bool(
        options.by
    )
    if start.conjugate.model.censoring and options.files:
        amount += f": {total - reading.censored} failures, {reading.censored} censored"
    columns = "; ".join(f"{name} is {', '.join(h)}" for name, h in options.columns.items())
    lines = [f"Read {amount}." + f" {columns}." * bool(columns)]
    if reading.lines_above:
        lines.append(f"Passed over {_counted(reading.lines_above, 'line')} above the header.")
    if reading.skipped or reading.blank:
        lines.append(f"Left out {reading.skipped} bad and {reading.blank} empty rows.")
    for texts in (*zip(*start.keys, *start.pending, *reading.keys, strict=True), reading.labels):
        if pair := _lookalikes(texts):
            lines.append("{!a} and {!a} look alike, but are kept apart.".format(*pair))
    if start.base == "empirical":
        lines.append(f"The prior with the most evidence is {start.prior}.")
    return lines


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _lookalikes(texts: Iterable[str]) -> tuple[str, str] | None:
    """The first two that differ only in case, or in which characters spell the same letters."""
    seen: dict[str, str] = {}
    for text in texts:
        if (first := seen.setdefault(unicodedata.normalize("NFKC", text).casefold(), text)) != text:
            return first, text
    return None
