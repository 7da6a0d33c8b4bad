"""Fit one model on one task, and load models that notebooks define."""

import sys
from dataclasses import dataclass, field
from typing import Any

import nbformat
import numpy as np
import pandas as pd

from aqlib.features import make_features
from aqlib.params import check_names
from aqlib.paths import get_notebook_path
from aqlib.windows import Task


@dataclass
class Run:
    """The result of `run`."""

    task: Task
    forecast: pd.DataFrame
    validation_mse: float  # in (µg/m³)², for choosing between settings
    fitted: Any = field(repr=False)  # a network's `Fit`, or the fitted estimator


def run(
    learner: Any,
    task: Task,
    model: str,
    encoding: str = "none",
    *,
    inputs: pd.DataFrame | None = None,
    seed: int = 0,
    **training: Any,
) -> Run:
    """Fit a `Trainer` or a scikit-learn estimator, and forecast the task's test rows.

    Parameters
    ----------
    learner
        A `Trainer`, or a scikit-learn regressor, which is cloned and gets each window as one row.
    task
        From `make_task`.
    model
        The model's name in the forecast table.
    encoding
        The inputs, as in `make_features`. If `inputs` is given, it is only a label.
    inputs
        Other features, with the index of `task.inputs`. No row may depend on later rows.
    seed
        Seeds the weights and the batch order, or every `random_state` of an estimator.
    **training
        Arguments of `Trainer.fit`. `batch_size`, `epochs` and `patience` default to those of
        `task.config`. Without `learning_rate`, the compiled optimiser keeps its own.

    Returns
    -------
    Run
        With `forecast` (a forecast table), `validation_mse` in (µg/m³)², `fitted` (a network's
        `Fit`, or the fitted estimator) and `task`.

    Examples
    --------
    >>> import aqlib
    >>> from sklearn.linear_model import LinearRegression
    >>> study = aqlib.load_study({"simulated": True})
    >>> task = aqlib.make_task(aqlib.simulate(1, 20), "NO2", study.alsabagh)
    >>> result = aqlib.run(LinearRegression(), task, "linear", "encoded")
    >>> result.forecast["time"].tolist() == task.test_times.tolist()
    True
    """
    windows = task.make_windows(make_features(task, encoding) if inputs is None else inputs)
    held_out = windows.validation.x, windows.test.x
    if hasattr(learner, "get_params"):
        from sklearn.base import clone

        seeds = {name: seed for name in learner.get_params() if name.endswith("random_state")}
        fitted = clone(learner).set_params(**seeds)
        fitted.fit(_flatten_windows(windows.train.x), windows.train.y)
        validation, test = (fitted.predict(_flatten_windows(x)) for x in held_out)
    else:
        settings = task.config.model_dump(include={"batch_size", "epochs", "patience"})
        try:
            fitted = learner.fit(
                *windows.train, windows.validation, seed=seed, **settings | training
            )
        except ArithmeticError as error:
            raise type(error)(f"{model} on {task.station} {task.pollutant}: {error}") from None
        validation, test = (fitted.predict(x) for x in held_out)
    errors = windows.unscale_target(validation) - windows.unscale_target(windows.validation.y)
    forecast = task.make_forecast_table(windows.unscale_target(test), model, encoding, seed)
    return Run(task, forecast, float(np.mean(errors**2)), fitted)


def _flatten_windows(windows: np.ndarray) -> np.ndarray:
    return windows.reshape(len(windows), -1)


def defined_in(notebook: str, name: str) -> Any:
    """Execute a notebook's cells tagged `model`, and return an object that they define.

    Parameters
    ----------
    notebook
        A file name in `notebooks/`, without `.ipynb`.
    name
        The function or variable to return.

    Returns
    -------
    object

    Examples
    --------
    >>> import aqlib
    >>> aqlib.defined_in("11_dnn", "build_dnn").__name__
    'build_dnn'
    """
    namespace: dict[str, Any] = {"__name__": notebook}
    path = get_notebook_path(notebook)
    sys.audit("aqlib.defined_in", str(path))  # the pipeline records this dependency
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "code" and "model" in cell.metadata.get("tags", []):
            exec(cell.source, namespace)
    check_names([name], namespace, f"`model` cell in {notebook} that defines")
    return namespace[name]
