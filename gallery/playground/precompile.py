"""Compile what a derivation imports, so that each visitor's browser need not.

The build runs this under Pyodide, since bytecode belongs to one version of Python. The working
folder holds `packages`, `stdlib`, and `modules.txt` with the names to compile.
"""

import py_compile
import sys
from importlib.util import cache_from_source
from pathlib import Path

wanted = {*Path("modules.txt").read_text("utf-8").split(), *sys.modules}
unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH

for folder in ("packages", "stdlib"):
    for path in list(Path(folder).rglob("*.py")):
        file = path.relative_to(folder)
        if ".".join(file.with_suffix("").parts).removesuffix(".__init__") in wanted:
            is_ours = file.parts[0] == "conjsym"
            # A standalone module is cut from our source, so that stays. Others lose theirs, and
            # the dependencies their docstrings too.
            target = cache_from_source(path) if is_ours else f"{path}c"
            level = 2 if folder == "packages" and not is_ours else 0
            py_compile.compile(str(path), target, str(file), True, level, unchecked)
            if not is_ours:
                path.unlink()
