"""The gallery's scripts, which are no package, for the tests that go through its models."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "gallery"))

import build
from entries import ENTRIES, HIERARCHIES

__all__ = ["ENTRIES", "HIERARCHIES", "build", "each_entry", "each_page"]

each_entry = pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
each_page = pytest.mark.parametrize("entry", [*ENTRIES, *HIERARCHIES], ids=lambda entry: entry.name)
