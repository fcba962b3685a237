"""Every row at once, for a model that has no statistics to reduce them to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from conjsym.fitting.reading.complaints import complaint
from conjsym.fitting.reading.database import Database
from conjsym.fitting.reading.decimal_marks import require_clear_marks
from conjsym.fitting.reading.sources import Source
from conjsym.fitting.reading.staging import BLANK, Stage
from conjsym.fitting.reading.sum_rows import without_sums
from conjsym.fitting.request import Tally, Wanted


@dataclass
class Rows(Tally):
    numbers: dict[str, Any]  # by header
    texts: dict[str, Any]
    place: Callable[[int], str]  # of a row, in words


def read_whole(
    database: Database, sources: Sequence[Source], wanted: Wanted, other_work: Callable[[], object]
) -> Rows:
    for source in sources if wanted.headers and not wanted.decimal else ():
        require_clear_marks(database, source, wanted.headers)
    kept, sums = zip(*(without_sums(database, source, wanted) for source in sources), strict=True)
    stage = Stage(database, kept, wanted, None, other_work)
    if not (chunks := list(stage.chunks())):
        raise ValueError("there are no rows to fit")
    order = np.concatenate([chunk.places for chunk in chunks]).argsort()
    states, codes, numbers = (
        np.concatenate([getattr(chunk, part) for chunk in chunks])[order]
        for part in ("states", "text_codes", "numbers")
    )
    texts = np.array(stage.texts, str).reshape(len(stage.texts), -1)[codes]
    is_good = np.isfinite(numbers).all(axis=1) & (texts != "").all(axis=1)
    good, bad = np.flatnonzero(is_good), np.flatnonzero(~is_good & (states != BLANK))
    if len(bad) and not wanted.skip_bad:
        raise ValueError(
            complaint(database, *stage.locate(bad[0]), wanted, (), numbers[bad[0]], "")
        )
    if not len(good):
        raise ValueError("there are no rows to fit")
    return Rows(
        dict(zip(wanted.headers, numbers[good].T, strict=True)),
        dict(zip(wanted.by, texts[good].T, strict=True)),
        lambda row: Source.place(*stage.locate(good[row])),
        skipped=len(bad) + sum(sums),
        blank=len(order) - len(good) - len(bad),
        lines_above=sum(source.lines_above for source in sources),
    )
