"""The way to read that serves every model: the module takes the rows, a chunk at a time."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from conjsym.fitting.batches import Slots, batch_of, places_among
from conjsym.fitting.reading.calls import ModuleCalls
from conjsym.fitting.reading.complaints import complaint
from conjsym.fitting.reading.database import Database
from conjsym.fitting.reading.staging import BLANK, GOOD, Chunk, Stage
from conjsym.fitting.request import Key, Reading, Request
from conjsym.fitting.start import Start

_FEW_GROUPS = 500  # beyond which sorting the rows costs less than it saves


class ChunkReader:
    def __init__(self, database: Database, stage: Stage, request: Request, start: Start) -> None:
        self._database, self._stage, self._request, self._start = database, stage, request, start
        keys = [texts[: len(request.by)] for texts in stage.texts]
        self._keys = sorted({key for key in keys if all(key)})
        self._group_of_text = places_among(keys, self._keys)
        seen = [texts[-1] for texts in stage.texts] if request.label_header else []
        self._labels = _labels(seen, request.labels or start.labels, start) if seen else []
        codes = places_among(seen, self._labels)
        self._label_of_text = np.where(codes < 0, np.nan, codes)
        self._calls = ModuleCalls(request, start, len(self._labels))
        self._kept = database.scratch / "good rows"
        self._kept_chunks = 0
        # With arrays the module works group by group, so a group should be in few chunks.
        if request.model.has_arrays and stage.is_long and len(self._keys) > _FEW_GROUPS:
            stage.sort_by_group()

    def read(self, keep_rows: bool) -> Reading:
        """`keep_rows` puts the good rows in a temporary file, for `log_evidence`."""
        reading, model = Reading([], None, [], labels=self._labels), self._request.model
        totals, counts = Slots(len(self._keys)), np.zeros(len(self._keys), int)
        with self._kept.open("wb") as file:
            for chunk in self._stage.chunks():
                groups, numbers = self._add_good_rows(chunk, totals, reading)
                counts += np.bincount(groups, minlength=len(counts))
                if model.censoring:
                    flags = self._calls.columns(numbers)[model.censoring.flag]
                    reading.censored += int((flags == model.censoring.censored_value).sum())
                if keep_rows:
                    np.save(file, groups)
                    np.save(file, numbers)
                    self._kept_chunks += 1
        present = np.flatnonzero(counts)
        if not len(present):
            raise ValueError("there are no rows to fit")
        reading.keys, reading.statistics = [self._keys[i] for i in present], totals[present]
        reading.rows = counts[present].tolist()
        return reading

    def log_evidence(self, keys: Sequence[Key], priors: Any) -> Any:
        """Of these groups: the sum of each chunk's, given the chunks before it."""
        total, place_of_group = np.zeros(len(keys)), places_among(self._keys, keys)
        latest = Slots(len(keys))
        latest.put(np.arange(len(keys)), priors)
        with self._kept.open("rb") as file:
            for chunks_left in reversed(range(self._kept_chunks)):
                places, numbers = place_of_group[np.load(file)], np.load(file)
                if (places < 0).any():
                    places, numbers = places[places >= 0], numbers[places >= 0]
                if not len(places):
                    continue
                present, arguments = self._calls.grouped(places, numbers)
                before = latest[present if len(present) > 1 else present[0]]
                total[present] += before.log_evidence(**arguments)
                if chunks_left:
                    latest.put(present, batch_of(before.update(**arguments)))
        return total

    def _add_good_rows(self, chunk: Chunk, totals: Slots, reading: Reading) -> tuple[Any, Any]:
        """Returns their groups and numbers. The other rows are counted in `reading`."""
        request = self._request
        groups, numbers = self._group_of_text[chunk.text_codes], chunk.numbers
        if request.label_header:
            codes = self._label_of_text[chunk.text_codes]
            numbers[:, np.equal(request.headers, request.label_header)] = codes[:, None]
        good = (chunk.states == GOOD) & (groups >= 0) & np.isfinite(numbers).all(axis=1)

        def add() -> tuple[Any, Any]:
            chosen = (groups, numbers) if good.all() else (groups[good], numbers[good])
            if good.any():
                present, arguments = self._calls.grouped(*chosen)
                totals.add(present, batch_of(self._calls.statistics(arguments)))
            return chosen

        try:
            added = add()
        except ValueError:
            good &= self._calls.plausible(numbers)
            impossible = self._calls.impossible(numbers, np.flatnonzero(good))
            good[list(islice(impossible, None if request.skip_bad else 1))] = False
            added = None
        blank = chunk.states == BLANK
        bad = np.flatnonzero(~good & ~blank)
        if len(bad) and not request.skip_bad:
            first = bad[chunk.places[bad].argmin()]
            raise ValueError(self._complaint(int(chunk.places[first]), numbers[first]))
        reading.blank += int(blank.sum())
        reading.skipped += len(bad)
        return added or add()

    def _complaint(self, place: int, numbers: Any) -> str:
        refusal = self._calls.refusal(numbers)
        source, row = self._stage.locate(place)
        return complaint(self._database, source, row, self._request, self._labels, numbers, refusal)


def _labels(seen: Sequence[str], given: Sequence[str], start: Start) -> list[str]:
    """Whole numbers are their own codes. Other labels are sorted, unless they are given."""
    found, count = sorted(set(seen) - {""}), start.categories
    # A negative code is in no list, and so is a bad row.
    if not given and all(re.fullmatch("0|-?[1-9][0-9]{0,5}", label) for label in found):
        return [str(code) for code in range(count or 1 + max([0, *map(int, found)]))]
    labels = list(given) or found
    if count and count != len(labels):
        raise ValueError(
            f"the prior has {count} categories, but the labels are {labels[:20]}: list "
            "them all, in the prior's order, with --labels"
        )
    return labels
