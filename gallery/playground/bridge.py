"""What the page asks of conjsym. This runs in the worker, and at build time for the example."""

import json
import re
from functools import lru_cache
from typing import Any

from conjsym import NoModuleError, SpecError, derive

VIEWS: dict[str, dict[str, Any]] = {
    "brief": {"brief": True},
    "summary": {},
    "steps": {"steps": True},
}

_derived = lru_cache(maxsize=16)(derive)  # a change of view need not derive again


def answer(want: str, model: str, view: str) -> dict[str, Any]:
    """The `text` of the html, the latex or the module, or else an `error`."""
    try:
        found = _derived(model)
        if want == "module":
            return {"text": found.source(standalone=True)}
        text = found.report(want, **VIEWS[view])
    except SpecError as error:
        corrections, error.corrections = error.corrections, []  # the page makes buttons of them
        return {"error": str(error), "corrections": corrections}
    except NoModuleError as error:
        return {"error": str(error)}
    return {
        "text": _as_part_of_a_page(text) if want == "html" else text,
        "verdict": "hierarchical" if found.hierarchy and not found.prior else found.verdict,
        "hasModule": bool(found.prior or found.hierarchy),
    }


def answer_json(request: str) -> str:
    return json.dumps(answer(**json.loads(request)))


def _as_part_of_a_page(page: str) -> str:
    """The body alone, with each heading one level down."""
    body = page.partition("<body>")[2].rpartition("</body>")[0]
    return re.sub(r"(</?h)([1-5])\b", lambda tag: f"{tag[1]}{int(tag[2]) + 1}", body)
