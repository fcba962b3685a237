"""Writing a file in one step."""

import errno
import os
import tempfile
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], text: str) -> None:
    """A failure leaves what was there."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():  # a folder fails here; a device is not replaced
        Path(path).write_text(text, encoding="utf-8")
        return
    # Replacing a file needs no right to write to it, and an administrator has every right.
    if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "The file is read-only", os.fspath(path))
    try:
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, target.name)
            with draft.open("w", encoding="utf-8", newline="\n") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
    except OSError as error:
        # Name the file that was asked for, not the draft.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
