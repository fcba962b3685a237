"""What was read and what was left out, in sentences."""

import unicodedata
from collections.abc import Iterable

from conjsym.fitting.options import Options
from conjsym.fitting.request import Reading, Tally
from conjsym.fitting.start import Start


def account_of(start: Start, reading: Reading, options: Options) -> list[str]:
    total = sum(reading.rows)
    amount = counted(total, "row") + f" in {counted(len(reading.keys), 'group')}" * bool(options.by)
    if start.conjugate.model.censoring and options.files:
        amount += f": {total - reading.censored} failures, {reading.censored} censored"
    lines = what_was_read(amount, reading, options)
    for texts in (*zip(*start.keys, *start.pending, *reading.keys, strict=True), reading.labels):
        lines += lookalikes(texts)
    if start.base == "empirical":
        lines.append(f"The prior with the most evidence is {start.prior}.")
    return lines


def what_was_read(amount: str, reading: Tally, options: Options) -> list[str]:
    columns = "; ".join(f"{name} is {', '.join(h)}" for name, h in options.columns.items())
    lines = [f"Read {amount}." + f" {columns}." * bool(columns)]
    if reading.lines_above:
        lines.append(f"Passed over {counted(reading.lines_above, 'line')} above the header.")
    if reading.skipped or reading.blank:
        lines.append(f"Left out {reading.skipped} bad and {reading.blank} empty rows.")
    return lines


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def lookalikes(texts: Iterable[str]) -> list[str]:
    """Of the first two that differ only in case, or in which characters spell the same letters."""
    seen: dict[str, str] = {}
    for text in texts:
        if (first := seen.setdefault(unicodedata.normalize("NFKC", text).casefold(), text)) != text:
            return [f"{first!a} and {text!a} look alike, but are kept apart."]
    return []
