"""How a file's bytes are to be read as text."""

import math

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits wins


def encoding_of(content: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    fits = from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    if not fits:
        raise ValueError(f"{name} is not UTF-8, UTF-16 or Windows-1252 text: name its --encoding")
    return min((e for fit in fits for e in fit.could_be_from_charset), key=_ENCODINGS.index)
