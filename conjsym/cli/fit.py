"""`conjsym fit`."""

import argparse
import os
import sys
from pathlib import Path

from conjsym.cli.files import write_text
from conjsym.cli.options import STATUS, add_column_options, assignments, numbers


def add_options(fit: argparse.ArgumentParser) -> None:
    fit.set_defaults(run=_fit)
    fit.add_argument("spec", metavar="MODEL", help="the model, in quotes")
    files = fit.add_argument(
        "files",
        nargs="+",
        default=[],
        metavar="FILE",
        help="CSV, TSV, Parquet or xlsx; - for standard input; none with --totals",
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
    output.add_argument(
        "--save", type=Path, metavar="FILE", help="the posterior, as tomorrow's --prior"
    )
    output.add_argument("--plot", type=Path, metavar="FILE", help="a picture of the posterior")


def _require_other_file(target: Path, data_files: list[str]) -> None:
    for name in data_files:
        source = 0 if name == "-" else name  # standard input may be that very file
        if os.path.exists(source) and os.path.samestat(os.stat(source), target.stat()):
            raise ValueError(f"--save would write over the data in {target}")


def _fit(options: argparse.Namespace) -> int:
    from conjsym.derivation import derive
    from conjsym.fitting import command
    from conjsym.fitting.options import Options
    from conjsym.fitting.reading.sources import Layout

    derivation = derive(options.spec)
    if not (derivation.prior or derivation.hierarchy):
        print(derivation, file=sys.stderr)
        return STATUS[derivation.verdict]
    if options.save and options.save.exists():
        _require_other_file(options.save, options.files)
    words = [word for word in options.prior if "=" not in word or Path(word).is_file()]
    values = [value for value in options.prior if value not in words] + (options.known or [])
    fit = command.fit
    if not derivation.prior:
        from conjsym.fitting.hierarchical import fit
    outcome = fit(
        derivation,
        Options(
            files=options.files,
            prior_words=words,
            prior_values=numbers(values, "--prior"),
            totals=numbers(options.totals, "--totals"),
            columns=assignments(options.column, "--column"),
            by=options.by,
            weights=options.weights,
            labels=[label.strip() for label in options.labels.split(",") if label.strip()],
            layout=Layout(
                options.delimiter, options.skip, options.encoding, options.decimal, options.sheet
            ),
            skip_bad=options.skip_bad,
            level=options.level,
            forecast=options.forecast
            and numbers(list(filter(None, options.forecast)), "--forecast"),
            format=options.format,
            save=options.save is not None,
            plot=options.plot,
        ),
    )
    if outcome.saved:
        write_text(options.save, outcome.saved)
    for line in outcome.account:
        print(line, file=sys.stderr)
    sys.stdout.write(outcome.report)
    return 0
