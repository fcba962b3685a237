"""The limits on a model's size and on the work of one derivation."""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

CHARACTERS = 20_000
NESTING = 40
DIGITS = 300
SYMBOLS = 60
PIECES = 200
FINITE_VALUES = 200
TERMS = 5_000
SECONDS = 20.0


class OutOfTime(BaseException):
    """Not an Exception, so that no `except Exception` in a library swallows it."""


@contextmanager
def time_limit() -> Iterator[None]:
    """Raise OutOfTime in this thread after SECONDS, wherever SymPy has got to.

    Signals would serve only the main thread, and only on Unix.
    """
    if sys.platform == "emscripten":  # Pyodide has no threads.
        yield
        return
    target = ctypes.c_ulong(threading.get_ident()), ctypes.py_object(OutOfTime)
    timer = threading.Timer(SECONDS, ctypes.pythonapi.PyThreadState_SetAsyncExc, target)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
