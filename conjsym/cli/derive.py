"""`conjsym derive`."""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from conjsym.assignments import assignments, numbers, one
from conjsym.cli.files import read_text, staleness, write_text
from conjsym.cli.options import STALE, STATUS, add_column_options
from conjsym.errors import NoModuleError
from conjsym.report.formats import templated_formats

if TYPE_CHECKING:
    from conjsym.derivation import Derivation


def _python(derivation: "Derivation", options: argparse.Namespace) -> str:
    return derivation.source(options.standalone)


def _json(derivation: "Derivation", options: argparse.Namespace) -> str:
    return json.dumps(derivation.to_dict(), indent=2, ensure_ascii=False) + "\n"


def _sql(derivation: "Derivation", options: argparse.Namespace) -> str:
    headers = assignments(options.column, "--column")
    columns = {name: ",".join(parts) for name, parts in headers.items()}
    knowns = numbers(options.known, "--known")
    return derivation.sql(
        options.dialect, options.table, columns, options.by, options.weights, knowns
    )


# The formats that programs read, each with its extension and its writer. The rest are reports.
_FOR_PROGRAMS = {"python": (".py", _python), "json": (".json", _json), "sql": (".sql", _sql)}


def _reports() -> dict[str, str]:
    offered = {name: each.extension for name, each in templated_formats().items() if each.extension}
    return {"text": ".txt"} | offered


def _extensions() -> dict[str, str]:
    """Of every format, by its name."""
    return _reports() | {name: extension for name, (extension, _) in _FOR_PROGRAMS.items()}


def add_options(derive: argparse.ArgumentParser) -> None:
    derive.set_defaults(run=_derive)
    model = derive.add_mutually_exclusive_group(required=True)
    model.add_argument("spec", nargs="?", metavar="MODEL", help="the model, in quotes")
    model.add_argument("--file", help="read the model from a file, or from standard input if -")
    derive.add_argument("--format", choices=list(_extensions()), help="the default is text")
    derive.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="write here; the extension picks the format",
    )
    module = derive.add_argument_group("modules")
    module.add_argument(
        "--standalone", action="store_true", help="one file that needs only NumPy and SciPy"
    )
    module.add_argument(
        "--check",
        action="store_true",
        help="write nothing, and exit 1 if the file of -o is out of date",
    )
    teaching = derive.add_argument_group("worked derivations")
    teaching.add_argument("--steps", action="store_true", help="show every step")
    teaching.add_argument(
        "--brief", action="store_true", help="likelihood times prior, on one page"
    )
    teaching.add_argument(
        "--prior",
        action="append",
        metavar="NAME=VALUE",
        help="of an exercise: a hyperparameter or known constant; or flat, natural or jeffreys",
    )
    teaching.add_argument(
        "--data", action="append", metavar="NAME=V1,V2", help="a column of the exercise's data"
    )
    teaching.add_argument(
        "--totals", action="append", metavar="NAME=VALUE", help="in place of --data"
    )
    teaching.add_argument(
        "--questions", action="store_true", help="an exercise without its solution"
    )
    teaching.add_argument(
        "--notation",
        action="append",
        metavar="OURS=YOURS",
        help="rename symbols: S=T,phi=A,shape=alpha",
    )
    teaching.add_argument(
        "--graph", type=Path, metavar="FILE", help="a picture of a hierarchy, with its plates"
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

    if options.graph and options.check:
        raise ValueError("--check writes nothing, so it cannot go with --graph")
    chosen = options.format or _format_of(options.output, options.standalone)
    if options.standalone and chosen != "python":
        raise ValueError("--standalone goes with --format python, or with -o and a .py file")
    if options.check and options.output is None:
        raise ValueError("--check compares a file with what would be written: name it with -o")
    if options.file and options.output and options.output.resolve() == Path(options.file).resolve():
        raise ValueError(f"{options.output} holds the model: choose another name for -o")
    derivation = derive(options.spec if options.file is None else read_text(options.file))
    status = STATUS[derivation.verdict]
    if options.graph:
        from conjsym.pictures import graph

        graph(derivation).savefig(options.graph)
    try:
        text = _render(derivation, chosen, options)
    except NoModuleError as error:
        print(derivation if status else error, file=sys.stderr)
        print(
            f"conjsym: no {'query' if chosen == 'sql' else 'module'} was written", file=sys.stderr
        )
        return status or STATUS["undecided"]
    status = 0 if chosen == "python" else status
    if options.output is None:
        sys.stdout.write(text)
    elif options.check:
        if difference := staleness(options.output, text):
            print(
                f"conjsym: {options.output} {difference}: run this again without --check",
                file=sys.stderr,
            )
            return STALE
    else:
        write_text(options.output, text)
    return status


def _format_of(output: Path | None, standalone: bool) -> str:
    if output is None:
        return "python" if standalone else "text"
    names = {extension: name for name, extension in _extensions().items()}
    if output.suffix.lower() not in names:
        raise ValueError(
            f"cannot tell a format from {output.name!r}: end it in one of {' '.join(names)}, "
            "or give --format"
        )
    return names[output.suffix.lower()]


def _render(derivation: "Derivation", chosen: str, options: argparse.Namespace) -> str:
    bases = [word for word in options.prior or () if "=" not in word]
    prior = assignments([each for each in options.prior or () if each not in bases], "--prior")
    totals = assignments(options.totals, "--totals")
    data = assignments(options.data, "--data")
    notation = assignments(options.notation, "--notation")
    if chosen in _FOR_PROGRAMS:
        if any(
            [options.steps, options.brief, options.questions, options.prior, data, totals, notation]
        ):
            *others, last = _reports()
            raise ValueError(
                f"worked derivations come as {', '.join(others)} or {last}, not {chosen}"
            )
        _, write = _FOR_PROGRAMS[chosen]
        return write(derivation, options)
    if options.fragment and chosen != "latex":
        raise ValueError("--fragment goes with --format latex")
    return derivation.report(
        "fragment" if options.fragment else chosen,
        steps=options.steps,
        prior={name: one(name, values) for name, values in prior.items()},
        base=" and ".join(bases),
        data=data,
        totals={name: one(name, values) for name, values in totals.items()},
        brief=options.brief,
        questions=options.questions,
        notation={name: one(name, values) for name, values in notation.items()},
        colour=options.output is None and sys.stdout.isatty() and not os.environ.get("NO_COLOR"),
    )
