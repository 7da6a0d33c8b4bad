"""An IPython extension that observes what a job's notebook reads.

After each cell it writes the list to the file named by AQ_TRACE. Each dependency is a
`[kind, key]` pair; `dependencies.DigestCalculator` handles each kind.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from aqlib.params import Study

_observed: set[tuple[str, str]] = set()
_written: set[str] = set()


class _TracedStudy(Study):
    def __getattribute__(self, name: str) -> Any:
        # `model_dump`, `model_copy` and `repr` read every field through `__dict__`.
        for field in Study.model_fields.keys() & (
            Study.model_fields if name == "__dict__" else {name}
        ):
            _observed.add(("setting", field))
        return super().__getattribute__(name)


def _record_open(path: Any, _: Any, flags: int) -> None:
    if not isinstance(path, int):
        absolute = os.path.abspath(os.fsdecode(path))
        if flags & (os.O_TRUNC | os.O_APPEND | os.O_EXCL):
            _written.add(absolute)
        elif absolute not in _written and ("model_cells", absolute) not in _observed:
            _observed.add(("file", absolute))


_HANDLERS: dict[str, Any] = {
    "open": _record_open,
    "aqlib.load_study": lambda study: object.__setattr__(study, "__class__", _TracedStudy),
    "aqlib.load_dataset": lambda *selection: _observed.add(("dataset", json.dumps(selection))),
    "aqlib.defined_in": lambda path: _observed.add(("model_cells", os.path.abspath(path))),
}


def _handle_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _HANDLERS:
        _HANDLERS[event](*arguments)


def load_ipython_extension(shell: Any) -> None:
    trace_path = Path(os.environ.pop("AQ_TRACE"))
    seen_modules: set[str] = set()

    def write_trace(_: object) -> None:
        for name in sys.modules.keys() - seen_modules:
            seen_modules.add(name)
            # Not getattr, which would make a lazy module load.
            path = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            if isinstance(path, str):
                package = name.partition(".")[0]
                is_library = "site-packages" in path and package != "aqlib"
                _observed.add(("package", package) if is_library else ("file", path))
        files = [item for item in _observed if not item[1].endswith(".pyc")]
        trace_path.write_text(json.dumps(files))

    shell.events.register("post_run_cell", write_trace)
    sys.addaudithook(_handle_audit_event)
