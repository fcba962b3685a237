"""Reading a model from a file, and writing a result to one."""

import os
import sys
import tempfile
from pathlib import Path

from conjsym import limits
from conjsym.fitting.encoding import encoding_of


def read_text(path: str) -> str:
    with open(sys.stdin.fileno() if path == "-" else path, "rb") as file:
        content = file.read(4 * limits.CHARACTERS + 8)
    return content.decode(encoding_of(content, path)).removeprefix("\ufeff")


def write_text(path: Path, text: str) -> None:
    """Replace the file in one step, so that a failure leaves what was there."""
    target = path.resolve()
    if not target.parent.is_dir():
        raise ValueError(f"there is no folder {path.parent}")
    if target.exists() and not target.is_file():  # a folder fails here; a device is not replaced
        path.write_text(text, encoding="utf-8")
        return
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, target.name)
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
