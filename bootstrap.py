"""Set up .venv beside this file, if it is not yet set up, and run a command in it.

    python3 bootstrap.py derive "poisson(x|lam)"    any conjsym command
    python3 bootstrap.py test [PYTEST ARGUMENTS]
    python3 bootstrap.py benchmark [WORD ...]

Nothing is installed outside .venv.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

# Each task's extra, and what Python is asked to run.
TASKS = {
    "test": ("dev", ["-m", "pytest", "-n", "auto"]),
    "benchmark": ("benchmark", ["-m", "benchmarks"]),
}


def succeeds(*command):
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


def installer():
    """Make the environment if need be, and return the pip command that installs into it."""
    if not succeeds(PYTHON, "-c", ""):
        # Debian's Python comes without ensurepip unless python3-venv is installed.
        bare = [] if succeeds(sys.executable, "-m", "ensurepip", "--version") else ["--without-pip"]
        subprocess.run([sys.executable, "-m", "venv", *bare, ENVIRONMENT], check=True)
    for pip in ([PYTHON, "-m", "pip"], [sys.executable, "-m", "pip", "--python", PYTHON]):
        if succeeds(*pip, "--version"):
            return pip
    sys.exit("This Python has no pip to set up with. On Debian or Ubuntu, install python3-venv.")


def set_up(extra):
    """Install the checkout, again whenever it has moved or pyproject.toml has changed."""
    stamp = ENVIRONMENT / f"conjsym-{extra or 'base'}.stamp"
    wanted = hashlib.sha256(os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Setting up {ENVIRONMENT}", file=sys.stderr)
    install = [*installer(), "install", "--quiet", "--editable", f".[{extra}]" if extra else "."]
    subprocess.run(install, cwd=ROOT, stdout=sys.stderr, check=True)
    stamp.write_text(wanted)


def main(arguments):
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("conjsym needs Python 3.11 or later.")
    if not arguments:
        sys.exit(__doc__)
    if arguments[0] in TASKS:
        extra, command = TASKS[arguments[0]]
        command, folder = command + arguments[1:], ROOT
    else:  # stay where the user is, so that their paths mean what they expect
        extra, command, folder = "", ["-m", "conjsym", *arguments], None
    try:
        set_up(extra)
    except subprocess.CalledProcessError:
        sys.exit("The set-up failed, for the reason above.")
    return subprocess.run([PYTHON, *command], cwd=folder).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
