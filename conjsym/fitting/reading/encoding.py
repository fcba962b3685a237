"""How a file's bytes are to be read as text."""

from conjsym.errors import SpecError


def encoding_of(content: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    names = [match.encoding for match in matches]
    if not names:
        raise SpecError(f"{name} is not text: save it as UTF-8")
    # Bytes are seldom valid UTF-8 by chance, however odd a text such as €5 looks to the library.
    return "utf_8" if names[0] == "cp1252" and "utf_8" in names else names[0]
