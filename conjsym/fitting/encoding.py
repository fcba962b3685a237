"""How a file's bytes are to be read as text."""

from conjsym.errors import SpecError


def encoding_of(content: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None:
        raise SpecError(f"{name} is not text: save it as UTF-8")
    return decoded.encoding
