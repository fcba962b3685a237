"""`conjsym derive`."""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from conjsym.cli.files import read_text, write_text
from conjsym.cli.options import STATUS, add_column_options, assignments, numbers, one
from conjsym.errors import NoModuleError

if TYPE_CHECKING:
    from conjsym.derivation import Derivation

_FORMATS = {
    ".txt": "text",
    ".py": "python",
    ".json": "json",
    ".md": "markdown",
    ".tex": "latex",
    ".html": "html",
    ".sql": "sql",
}


def add_options(derive: argparse.ArgumentParser) -> None:
    derive.set_defaults(run=_derive)
    model = derive.add_mutually_exclusive_group(required=True)
    model.add_argument("spec", nargs="?", metavar="MODEL", help="the model, in quotes")
    model.add_argument("--file", help="read the model from a file, or from standard input if -")
    derive.add_argument("--format", choices=list(_FORMATS.values()), help="the default is text")
    derive.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="write here; the extension picks the format",
    )
    teaching = derive.add_argument_group("worked derivations")
    teaching.add_argument("--steps", action="store_true", help="show every step")
    teaching.add_argument(
        "--prior",
        action="append",
        metavar="NAME=VALUE",
        help="a hyperparameter or known constant of an exercise",
    )
    teaching.add_argument(
        "--data", action="append", metavar="NAME=V1,V2", help="a column of the exercise's data"
    )
    teaching.add_argument(
        "--notation",
        action="append",
        metavar="OURS=YOURS",
        help="rename symbols: S=T,phi=A,shape=alpha",
    )
    teaching.add_argument(
        "--fragment", action="store_true", help="LaTeX for \\input, with no preamble"
    )
    query = derive.add_argument_group("SQL")
    query.add_argument("--dialect", choices=["duckdb", "postgres", "spark"], default="duckdb")
    query.add_argument("--table", default="data", help="the table that holds the rows")
    add_column_options(query)


def _derive(options: argparse.Namespace) -> int:
    from conjsym.derivation import derive

    chosen = options.format or _format_of(options.output)
    derivation = derive(options.spec if options.file is None else read_text(options.file))
    status = STATUS[derivation.verdict]
    try:
        text = _render(derivation, chosen, options)
    except NoModuleError as error:
        print(derivation if status else error, file=sys.stderr)
        print("conjsym: no module was written", file=sys.stderr)
        return status or STATUS["undecided"]
    if options.output is None:
        sys.stdout.write(text)
    else:
        write_text(options.output, text)
    return status


def _format_of(output: Path | None) -> str:
    if output is not None and output.suffix.lower() not in _FORMATS:
        raise ValueError(
            f"cannot tell a format from {output.name!r}: end it in one of {' '.join(_FORMATS)}, "
            "or give --format"
        )
    return "text" if output is None else _FORMATS[output.suffix.lower()]


def _render(derivation: "Derivation", chosen: str, options: argparse.Namespace) -> str:
    exercise = {
        name: assignments(getattr(options, name), f"--{name}")
        for name in ("prior", "data", "notation")
    }
    steps = options.steps or bool(exercise["prior"] or exercise["data"])
    if chosen in ("python", "json", "sql"):
        if steps or exercise["notation"]:
            raise ValueError(
                f"worked derivations come as text, markdown, latex or html, not {chosen}"
            )
        if chosen == "sql":
            columns = {
                name: ",".join(parts)
                for name, parts in assignments(options.column, "--column").items()
            }
            return derivation.sql(
                options.dialect,
                options.table,
                columns,
                options.by,
                options.weights,
                numbers(options.known, "--known"),
            )
        if chosen == "python":
            return derivation.source()
        return json.dumps(derivation.to_dict(), indent=2, ensure_ascii=False) + "\n"
    if options.fragment and chosen != "latex":
        raise ValueError("--fragment goes with --format latex")
    return derivation.report(
        "fragment" if options.fragment else chosen,
        steps=steps,
        prior={name: one(name, values) for name, values in exercise["prior"].items()},
        data=exercise["data"],
        notation={name: one(name, values) for name, values in exercise["notation"].items()},
        colour=options.output is None and sys.stdout.isatty() and not os.environ.get("NO_COLOR"),
    )
