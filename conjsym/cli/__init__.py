"""The `conjsym` command. It imports SymPy only once a command needs it."""

import argparse
import atexit
import gc
import os
import re
import sys
from collections.abc import Sequence

from conjsym import __version__
from conjsym.cli import derive, fit
from conjsym.cli.options import BAD_INPUT
from conjsym.errors import FitError
from conjsym.language.densities import DENSITIES, Density

_EXAMPLES = """\
examples:
  conjsym derive "poisson(x|lam)"                  the prior, its normalizer and its update
  conjsym derive "poisson(x|lam)" -o counts.py     a module to import
  conjsym derive "weibull(t|k,s); known k; censored c"
  conjsym derive "p(x|t) = t*x^(t-1); 0 < x < 1; t > 0"
  conjsym derive "cauchy(x|mu,1)"                  a proof that there is no such prior
  conjsym derive "poisson(x|lam)" --steps --prior shape=2 --prior rate=1 --data x=3,5,2
  conjsym fit "poisson(x|lam)" data.csv --prior shape=2,rate=1 --column x=claims --by region
  conjsym list                                     the named densities

exit status: 0 derived, 1 out of date (--check), 2 bad input, 3 proved impossible, 4 undecided
"""


def _parser() -> argparse.ArgumentParser:
    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        "conjsym",
        description="Derive a conjugate prior from the formula of a likelihood.",
        epilog=_EXAMPLES,
        formatter_class=style,
    )
    parser.add_argument("--version", action="version", version=f"conjsym {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, command, purpose in (
        ("derive", derive, "derive the prior of a model"),
        ("fit", fit, "update a prior with data files"),
    ):
        command.add_options(
            commands.add_parser(name, help=purpose, epilog=_EXAMPLES, formatter_class=style)
        )
    commands.add_parser("list", help="list the named densities").set_defaults(run=_list)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    # A pipe on Windows is not UTF-8 by default, and a model may be in Greek.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    options = _parser().parse_args(arguments)
    # Most objects here last as long as the process. Searching them for garbage costs a fifth of it.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        status = options.run(options)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as from `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (ValueError, OSError, ImportError) as error:
        print(f"conjsym: {error.words if isinstance(error, FitError) else error}", file=sys.stderr)
        return BAD_INPUT


def _list(options: argparse.Namespace) -> int:
    for density in DENSITIES:
        print(f"{density.signature:<50}{_support_of(density)}")
        for argument in density.arguments:
            print(f"    {argument.name:<12}{argument.meaning}")
        for argument in density.keywords:
            print(
                f"    {argument.name + '=':<12}{argument.meaning}, in place of {argument.replaces}"
            )
        if density.convention:
            print(f"    x {density.convention}")
    return 0


def _support_of(density: Density) -> str:
    numbers = {"real": "x real", "integer": "x whole", "angle": "x an angle"}
    kind = numbers.get(density.kind, f"x a {density.kind.replace('_', ' ')}")
    return ", ".join([kind, *re.findall(r"\[(.*?)\]", density.support)])
