"""Run a range of seeds, print each that is not right, and count the outcomes."""

import sys
import traceback
from collections import Counter
from multiprocessing import Pool

from random_models.cases import case_of
from random_models.checks import check

SECONDS = 10


def outcome(seed):
    try:
        seconds = check(seed)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        is_ours = "raise " in (frames[-1].line or "")
        kind = "wrong" if isinstance(error, AssertionError) else "crashed"
        kind = "refused" if isinstance(error, ValueError) and is_ours else kind
        query = [frame.line for frame in frames if "random_models" in frame.filename][-1]
        words = " ".join(str(error).split())[:200]
        return seed, kind, f"{words} (in {frames[-1].name}, from {query[:60]})"
    return seed, "slow" if seconds > SECONDS else "right", f"{seconds:.1f} s"


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    counts = Counter()
    with Pool() as pool:
        for seed, kind, words in pool.imap_unordered(outcome, range(first, first + count)):
            counts[kind] += 1
            if kind != "right":
                case = case_of(seed)
                print(
                    f"{seed} {kind}, {case.weights.sum():g} rows: {case.spec}\n    {words}",
                    flush=True,
                )
    print(dict(counts))
    sys.exit(bool(counts.keys() - {"right", "refused"}))
