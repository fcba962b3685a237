"""What the commands share: exit statuses, and the options that name columns."""

import argparse

STALE = 1
BAD_INPUT = 2
STATUS = {
    "exponential_family": 0,
    "moving_support": 0,
    "hierarchical": 0,
    "no_statistic": 3,
    "undecided": 4,
}


def add_column_options(group: "argparse._ArgumentGroup") -> None:
    group.add_argument(
        "--column", action="append", metavar="SYMBOL=HEADER", help="where a symbol's data is"
    )
    group.add_argument(
        "--by", action="append", default=[], metavar="HEADER", help="group the rows by this column"
    )
    group.add_argument("--weights", metavar="HEADER", help="how many times each row counts")
    group.add_argument("--known", action="append", metavar="NAME=VALUE", help="a known constant")
