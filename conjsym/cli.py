"""The `conjsym` command."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from conjsym import __version__, limits
from conjsym.errors import NoModuleError, SpecError
from conjsym.language.densities import DENSITIES

if TYPE_CHECKING:
    from conjsym.derivation import Derivation

BAD_INPUT = 2
_STATUS = {"exponential_family": 0, "moving_support": 0, "no_statistic": 3, "undecided": 4}
_FORMATS = {
    ".txt": "text",
    ".py": "python",
    ".json": "json",
    ".md": "markdown",
    ".tex": "latex",
    ".html": "html",
}
_EXAMPLES = """\
examples:
  conjsym derive "poisson(x|lam)"                  the prior, its normalizer and its update
  conjsym derive "poisson(x|lam)" -o counts.py     a module to import
  conjsym derive "weibull(t|k,s); known k; censored c"
  conjsym derive "p(x|t) = t*x^(t-1); 0 < x < 1; t > 0"
  conjsym derive "cauchy(x|mu,1)"                  a proof that there is no such prior
  conjsym derive "poisson(x|lam)" --steps --prior shape=2 --prior rate=1 --data x=3,5,2
  conjsym list                                     the named densities

exit status: 0 derived, 2 bad input, 3 proved impossible, 4 undecided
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
    derive = commands.add_parser(
        "derive", help="derive the prior of a model", epilog=_EXAMPLES, formatter_class=style
    )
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
    commands.add_parser("list", help="list the named densities").set_defaults(run=_list)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    # A pipe on Windows is not UTF-8 by default, and a model may be in Greek.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    options = _parser().parse_args(arguments)
    try:
        return options.run(options)
    except BrokenPipeError:  # as from `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (ValueError, OSError) as error:
        print(f"conjsym: {error}", file=sys.stderr)
        return BAD_INPUT


def _list(options: argparse.Namespace) -> int:
    for density in DENSITIES:
        bounds = density.support.replace("] * [", ", ").strip("[]")
        kind = {"real": "x real", "integer": "x whole", "angle": "x an angle"}[density.kind]
        print(f"{density.signature:<50}{', '.join(filter(None, [kind, bounds]))}")
        for argument in density.arguments:
            print(f"    {argument.name:<12}{argument.meaning}")
        for argument in density.keywords:
            print(
                f"    {argument.name + '=':<12}{argument.meaning}, in place of {argument.replaces}"
            )
        if density.convention:
            print(f"    x {density.convention}")
    return 0


def _derive(options: argparse.Namespace) -> int:
    from conjsym.derivation import derive

    chosen = options.format or _format_of(options.output)
    derivation = derive(options.spec if options.file is None else _read(options.file))
    status = _STATUS[derivation.verdict]
    try:
        text = _render(derivation, chosen, options)
    except NoModuleError as error:
        print(derivation if status else error, file=sys.stderr)
        print("conjsym: no module was written", file=sys.stderr)
        return status or _STATUS["undecided"]
    if options.output is None:
        sys.stdout.write(text)
    else:
        _write(options.output, text)
    return status


def _format_of(output: Path | None) -> str:
    if output is not None and output.suffix.lower() not in _FORMATS:
        raise ValueError(
            f"cannot tell a format from {output.name!r}: end it in one of {' '.join(_FORMATS)}, "
            "or give --format"
        )
    return "text" if output is None else _FORMATS[output.suffix.lower()]


def _read(path: str) -> str:
    from charset_normalizer import from_bytes

    with open(sys.stdin.fileno() if path == "-" else path, "rb") as file:
        content = file.read(4 * limits.CHARACTERS + 8)
    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None:
        raise SpecError(f"{path} is not text: save it as UTF-8")
    return str(decoded)


def _render(derivation: "Derivation", chosen: str, options: argparse.Namespace) -> str:
    exercise = {
        name: _assignments(getattr(options, name), f"--{name}")
        for name in ("prior", "data", "notation")
    }
    steps = options.steps or bool(exercise["prior"] or exercise["data"])
    if chosen in ("python", "json"):
        if steps or exercise["notation"]:
            raise ValueError(
                f"worked derivations come as text, markdown, latex or html, not {chosen}"
            )
        if chosen == "python":
            return derivation.source()
        return json.dumps(derivation.to_dict(), indent=2, ensure_ascii=False) + "\n"
    if options.fragment and chosen != "latex":
        raise ValueError("--fragment goes with --format latex")
    return derivation.report(
        "fragment" if options.fragment else chosen,
        steps=steps,
        prior={name: _one(name, values) for name, values in exercise["prior"].items()},
        data=exercise["data"],
        notation={name: _one(name, values) for name, values in exercise["notation"].items()},
        colour=options.output is None and sys.stdout.isatty() and not os.environ.get("NO_COLOR"),
    )


def _assignments(given: list[str] | None, option: str) -> dict[str, list[str]]:
    """a=1,b=2 and x=3,5,2 alike: a piece with no = belongs to the name before it."""
    found: dict[str, list[str]] = {}
    for argument in given or []:
        name = ""
        for piece in argument.split(","):
            head, equals, value = piece.rpartition("=")
            if equals and head.strip() in found:
                raise ValueError(f"{option} gives {head.strip()} twice")
            name = head.strip() if equals else name
            if not name:
                raise ValueError(f"{option} takes NAME=VALUE, not {argument!r}")
            found.setdefault(name, []).append(value.strip())
    return found


def _one(name: str, values: list[str]) -> str:
    if len(values) > 1:
        raise ValueError(
            f"{name} takes one value, not {','.join(values)}: write decimals with a point"
        )
    return values[0]


def _write(path: Path, text: str) -> None:
    """Replace the file in one step, so that a failure leaves what was there."""
    target = path.resolve()
    if not target.parent.is_dir():
        raise ValueError(f"there is no folder {path.parent}")
    if target.exists() and not target.is_file():  # a folder fails here; a device is not replaced
        path.write_text(text, encoding="utf-8")
        return
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, target.name)
        draft.write_text(text, encoding="utf-8", newline="\n")
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
