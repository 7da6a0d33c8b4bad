"""Imported once by the fork server, so that each forked kernel starts with the libraries loaded.

Nothing here may run a computation or import aqlib's helper: a job must inherit no state, and its
trace must list only the aqlib modules that it imports itself.
"""

import os
from importlib import import_module

from aqlib.startup import KERNEL_ENVIRONMENT, reduce_import_time

LIBRARIES = (
    "ipykernel.kernelapp",
    "pydantic",
    "pyarrow.dataset",
    "seaborn",
    "statsmodels.tsa.api",
    "keras",
)

reduce_import_time()
os.environ |= KERNEL_ENVIRONMENT | {"KERAS_BACKEND": "tensorflow", "TF_CPP_MIN_LOG_LEVEL": "3"}
# TensorFlow writes notices to the descriptor before it reads its log level.
_stderr = os.dup(2)
os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
try:
    for _name in LIBRARIES:
        import_module(_name)
finally:
    os.dup2(_stderr, 2)
