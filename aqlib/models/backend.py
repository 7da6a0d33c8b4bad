"""TensorFlow and Keras, imported with one thread and without their start-up log messages."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from aqlib.errors import InputError

DEFAULT_ENVIRONMENT = {
    # Threads slow down networks this small, and with one thread a seed gives one result.
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
}
DEFAULT_XLA_FLAGS = [
    "--xla_cpu_prefer_vector_width=512",  # used where the processor has AVX-512
    "--xla_cpu_multi_thread_eigen=false",
    "--xla_cpu_parallel_codegen_split_count=1",
    # The MLIR emitters take longer to compile the small kernels of these networks.
    "--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters",
]
# XLA parses its flags, and logs a message, at the first compilation.
COMPILE_SCRIPT = (
    "import tensorflow as tf; "
    "tf.function(tf.square, jit_compile=True, autograph=False)(tf.constant(1.0))"
)


def _check_xla_flags() -> None:
    """Test the user's flags in a subprocess: XLA terminates the process if one is invalid."""
    settings = [
        f"{name}={value!r}"
        for name in ("XLA_FLAGS", "TF_XLA_FLAGS")
        if (value := os.environ.get(name))
    ]
    if not settings:
        return
    process = subprocess.run(
        [sys.executable, "-P", "-c", COMPILE_SCRIPT], capture_output=True, errors="replace"
    )
    if process.returncode:
        raise InputError(
            f"TensorFlow cannot start with {' and '.join(settings)}. Correct or unset the "
            f"environment variable. Its log ends:\n{process.stderr.strip()[-300:]}"
        )


@contextmanager
def _add_default_xla_flags() -> Iterator[None]:
    """Put the defaults before the user's flags, which override them, for this process only."""
    user_flags = os.environ.get("XLA_FLAGS", "")
    if not user_flags or user_flags.lstrip().startswith("--"):  # otherwise it names a file
        os.environ["XLA_FLAGS"] = " ".join([*DEFAULT_XLA_FLAGS, user_flags])
    try:
        yield
    finally:
        os.environ["XLA_FLAGS"] = user_flags


@contextmanager
def _discard_stderr() -> Iterator[None]:
    """Redirect file descriptor 2, to which C++ code logs before it reads its log level."""
    with open(os.devnull, "w") as null_device:
        stderr_descriptor = os.dup(2)
        os.dup2(null_device.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr_descriptor, 2)
            os.close(stderr_descriptor)


for name, value in DEFAULT_ENVIRONMENT.items():
    os.environ.setdefault(name, value)
os.environ["KERAS_BACKEND"] = "tensorflow"

_check_xla_flags()
with _add_default_xla_flags(), _discard_stderr():
    import keras
    import tensorflow as tf

    exec(COMPILE_SCRIPT)

# Each trainer traces its own functions once, which TensorFlow mistakes for retracing.
tf.get_logger().setLevel("ERROR")

__all__ = ["keras", "tf"]
