"""Which kind of source each path or frame is."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from conjsym.fitting.reading import typed, workbooks
from conjsym.fitting.reading.database import Database
from conjsym.fitting.reading.delimited import delimited
from conjsym.fitting.reading.source import Layout, Source


def sources_of(
    database: Database, data: Any, wanted: Sequence[str], layout: Layout
) -> Iterator[Source]:
    """`wanted` are headers that it must have."""
    if not isinstance(data, str | os.PathLike):
        yield typed.frame(database, data, wanted)
    elif not Path(data).is_dir():
        yield _file(database, os.fspath(data), wanted, layout)
    else:
        files = _files_in(Path(data))
        if all(map(_is_parquet, files)):
            yield typed.parquet(database, os.fspath(data), files, is_folder=True)
        else:
            yield from (_file(database, str(file), wanted, layout) for file in files)


def doubts_of(sources: Sequence[Source]) -> Iterator[str]:
    """What is read as it stands, though it may be a slip."""
    seen = set()
    for source in (source for source in sources if not source.backend):
        if (path := os.path.realpath(source.name).removesuffix(".gz")) in seen:
            yield f"{source.name} seems to be given twice, and counts twice."
        seen.add(path)
        width = len(source.headers) - 1
        if (
            source.delimiter
            and width
            and any(
                line.count(source.delimiter) == width
                for row in source.first_rows
                for cell in row
                for line in cell.split("\n")[1:]
            )
        ):
            yield f"In {source.name}, lines that look like rows are inside quotes, and so one cell."


def _files_in(folder: Path) -> list[Path]:
    """Less the hidden ones, and the markers and empty parts that Spark and its kin leave."""
    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise ValueError(
            f"{folder} is a table whose files hold its old versions too: read it into a frame"
        )
    inside = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    files = [folder / path for path in inside if not any(part[0] in "._" for part in path.parts)]
    files = [f for f in files if not f.name.startswith("part-") or f.stat().st_size]
    if not files:
        raise ValueError(f"the folder {folder} has no files")
    return files


def _opening(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet" or _opening(path).startswith(b"PAR1\x15")


def _file(database: Database, name: str, wanted: Sequence[str], layout: Layout) -> Source:
    path = Path(name)
    if name != "-" and not path.exists():
        raise ValueError(f"there is no file {name}")
    if name == "-" or not path.is_file():  # a pipe, which may have to be read twice
        stream = nullcontext(sys.stdin.buffer) if name == "-" else path.open("rb")
        name, path = "standard input" if name == "-" else name, database.new_file()
        with stream as pipe, path.open("wb") as file:
            shutil.copyfileobj(pipe, file)
    if path.suffix.lower() in workbooks.SUFFIXES:
        sheet = workbooks.sheet_text(path, layout.sheet, layout.decimal or ".", wanted)
        path, layout = database.new_file(), replace(layout, delimiter=",", encoding="utf-8")
        path.write_text(sheet, encoding="utf-8")
        return replace(delimited(database, name, path, wanted, layout), has_merged_cells=True)
    if _is_parquet(path):
        return typed.parquet(database, name, [path])
    if _opening(path).startswith(b"ARROW1"):
        return typed.feather(database, name, path, wanted)
    if {".json", ".jsonl", ".ndjson"} & {*path.suffixes[-2:]} or _opening(path).startswith(b'{"'):
        return typed.json(database, name, path)
    return delimited(database, name, path, wanted, layout)
