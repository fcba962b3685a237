"""What was read and what was left out, in sentences."""

from conjsym.fitting.options import Options
from conjsym.fitting.reading.table import Tally


def what_was_read(amount: str, tally: Tally, options: Options) -> list[str]:
    columns = "; ".join(f"{name} is {', '.join(h)}" for name, h in options.columns.items())
    lines = [f"Read {amount}." + f" {columns}." * bool(columns)]
    if tally.lines_above:
        lines.append(f"Passed over {counted(tally.lines_above, 'line')} above the header.")
    if tally.skipped or tally.blank:
        lines.append(f"Left out {tally.skipped} bad and {tally.blank} empty rows.")
    return [*lines, *tally.doubts]


def baselines(firsts: dict[str, str]) -> list[str]:
    return [f"{header} is a factor, measured from {first!r}." for header, first in firsts.items()]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
