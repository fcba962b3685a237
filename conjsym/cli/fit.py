"""`conjsym fit`."""

import argparse
import os
import sys
from contextlib import suppress
from pathlib import Path

from conjsym.assignments import assignments, numbers
from conjsym.cli.files import require_writable, write_text
from conjsym.cli.options import STATUS, add_column_options

# The options that `conjsym.fit` takes as they are.
_KEYWORDS = ["prior", "by", "weights", "from_totals", "skip_bad", "level", "keep_totals"]
_KEYWORDS += ["delimiter", "skip", "encoding", "decimal", "sheet", "missing"]


def add_options(fit: argparse.ArgumentParser) -> None:
    fit.set_defaults(run=_fit)
    fit.add_argument("spec", metavar="MODEL", help="the model, in quotes")
    files = fit.add_argument(
        "files",
        nargs="+",
        default=[],
        metavar="FILE",
        help="CSV, Parquet, JSON Lines, xlsx or a folder; - for standard input",
    )
    files.required = False  # with nargs="*", argparse refuses files that follow an option
    fit.add_argument(
        "--prior",
        action="append",
        default=[],
        metavar="PRIOR",
        help="NAME=VALUE; flat, natural, jeffreys or empirical; or a file from --save",
    )
    fit.add_argument(
        "--totals", action="append", metavar="NAME=VALUE", help="statistics, in place of files"
    )
    data = fit.add_argument_group("the data")
    add_column_options(data)
    data.add_argument("--from-totals", action="store_true", help="each line has a group's totals")
    data.add_argument("--labels", default="", metavar="A,B,C", help="the categories, in order")
    data.add_argument("--skip-bad", action="store_true", help="leave out bad rows, and count them")
    data.add_argument(
        "--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,"
    )
    data.add_argument("--delimiter", help="between cells, if it is misread")
    data.add_argument(
        "--skip", type=int, metavar="LINES", help="above the header, if it is misread"
    )
    data.add_argument("--encoding", help="as cp1250, if it is misread")
    data.add_argument("--sheet", help="of a workbook that has several")
    data.add_argument(
        "--missing", metavar="TEXT", help="marks a missing key, if NA and the like do not"
    )
    data.add_argument(
        "--keep-totals", action="store_true", help="read a row that looks like a total"
    )
    output = fit.add_argument_group("the result")
    output.add_argument("--format", choices=["table", "json", "csv"], default="table")
    output.add_argument("--level", type=float, default=0.95, help="of the intervals")
    output.add_argument(
        "--forecast",
        action="append",
        nargs="?",
        const="",
        metavar="COVARIATE=VALUE",
        help="predict the next row",
    )
    output.add_argument("--compare", metavar="NAME", help="which group is best, in this quantity")
    output.add_argument("--baseline", metavar="KEY", help="the group to measure the others from")
    output.add_argument("--smaller-is-better", action="store_true", help="for --compare")
    output.add_argument(
        "--save", type=Path, metavar="FILE", help="the posterior, as tomorrow's --prior"
    )
    output.add_argument("--plot", type=Path, metavar="FILE", help="a picture of the posterior")


def _require_other_file(target: Path, data_files: list[str]) -> None:
    for name in data_files:
        source = 0 if name == "-" else name  # standard input may be that very file
        if (
            target.exists()
            and os.path.exists(source)
            and os.path.samestat(os.stat(source), target.stat())
        ):
            raise ValueError(f"--save would write over the data in {target}")


def _fit(options: argparse.Namespace) -> int:
    from conjsym.derivation import derive
    from conjsym.fitting.api import fit

    derivation = derive(options.spec)
    if not (derivation.prior or derivation.hierarchy):
        print(derivation, file=sys.stderr)
        return STATUS[derivation.verdict]
    if options.save:
        _require_other_file(options.save, options.files)
        require_writable(options.save)
    result = fit(
        derivation,
        options.files,
        columns=assignments(options.column, "--column"),
        known=numbers(options.known, "--known"),
        labels=[label.strip() for label in options.labels.split(",") if label.strip()],
        totals=numbers(options.totals, "--totals"),
        evidence=options.format == "json",
        **{name: getattr(options, name) for name in _KEYWORDS},
    )
    report = result.report(
        options.format,
        forecast=options.forecast
        and numbers(list(filter(None, options.forecast)), "--forecast", result.factors),
        compare=options.compare,
        baseline=options.baseline,
        smaller_is_better=options.smaller_is_better,
    )
    saved = result.saved_text() if options.save else ""
    if options.plot:
        result.plot().savefig(options.plot)
    for line in result.account if options.format != "table" else ():
        print(line, file=sys.stderr)
    # Saving comes last, so that a run that fails can be tried again. A reader may stop early.
    with suppress(BrokenPipeError):
        print(report, end="", flush=True)
    if saved:
        write_text(options.save, saved)
    return 0
