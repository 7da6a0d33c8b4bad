"""Reduce start-up time: a study starts many kernels, each importing thousands of modules."""

import gc
import sys

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
KERNEL_ENVIRONMENT = dict.fromkeys(THREAD_VARIABLES, "1") | {
    "MPLBACKEND": "module://matplotlib_inline.backend_inline"
}


def reduce_import_time() -> None:
    """Call before the heavy imports, and only in a process that aqlib owns."""
    # With the default threshold, garbage collection takes a third of TensorFlow's import.
    gc.set_threshold(50_000)
    # jsonschema imports this if it can, for a format that notebooks do not use. It takes a second.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]


def make_module_command(module: str) -> list[str]:
    """Make the command for `python -m module`, with `reduce_import_time` applied."""
    setup = f"import runpy, {__name__} as startup; startup.reduce_import_time()"
    return [
        sys.executable,
        "-c",
        f"{setup}; runpy.run_module({module!r}, run_name='__main__')",
    ]
