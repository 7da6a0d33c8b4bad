"""Train any Keras model with the batch loop inside one compiled function.

For small networks `model.fit` spends nearly all its time between batches. Here XLA runs the
model's own loss and optimiser over many batches in each call.
"""

import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from aqlib.errors import InputError
from aqlib.models.backend import keras, tf
from aqlib.models.training_loop import (
    Shape,
    TrainingLoop,
    assign_variables,
    convert_to_float_tensor,
)

PREDICT_ROW_COUNT = 8192
# Guards the state of `random`, which all threads share.
_BUILD_LOCK = threading.RLock()


class Diverged(ArithmeticError):
    """The training or validation loss of a fit is NaN or infinite."""


@dataclass
class Fit:
    """The result of `Trainer.fit`.

    Attributes
    ----------
    model : keras.Model
        The trained model. Later fits do not change it.
    history : pandas.DataFrame
        A row for each epoch: `epoch` (from 1), `loss`, `val_loss` and `seconds`.
    """

    model: keras.Model
    history: pd.DataFrame
    _loop: TrainingLoop = field(repr=False)

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Return the model's output for each row of `x`."""
        blocks = np.split(x, range(PREDICT_ROW_COUNT, len(x), PREDICT_ROW_COUNT))
        with self._loop.lock:
            self._loop.load_variables(self.model.variables)
            return np.concatenate(
                [self._loop.predict(convert_to_float_tensor(block)).numpy() for block in blocks]
            )


class Trainer:
    """Fit a Keras architecture repeatedly, compiling its training loop once.

    Compilation is repeated only for a new input shape, target shape or batch size, so keep one
    trainer for each architecture. Every fit starts from new weights and a new optimiser state:
    its result depends on its arguments alone.

    Parameters
    ----------
    build : callable
        Takes the shape of one input row and returns a new Keras model, on which
        `model.compile(optimizer, loss)` has been called.

    Examples
    --------
    >>> import numpy as np
    >>> import aqlib
    >>> keras = aqlib.models.keras
    >>> def build_linear(shape):
    ...     model = keras.Sequential([keras.Input(shape), keras.layers.Dense(1)])
    ...     model.compile("sgd", "mse")
    ...     return model
    >>> x = np.random.default_rng(0).normal(size=(640, 2))
    >>> fit = aqlib.Trainer(build_linear).fit(x, x @ [2.0, -1.0], epochs=30)
    >>> round(fit.predict(np.array([[3.0, 1.0]])).item(), 2)
    5.0
    """

    def __init__(self, build: Callable[[Shape], keras.Model]) -> None:
        self.build = build
        self._loops: dict[tuple[Shape, Shape, int], TrainingLoop] = {}

    def fit(
        self,
        x: np.ndarray,
        y: np.ndarray,
        validation: tuple[np.ndarray, np.ndarray] | None = None,
        *,
        epochs: int = 100,
        batch_size: int = 32,
        patience: int | None = 10,
        learning_rate: float | None = None,
        shuffle: bool = True,
        seed: int = 0,
    ) -> Fit:
        """Train a new model.

        Parameters
        ----------
        x, y : numpy.ndarray
            Inputs and targets, with one row for each example. Converted to float32.
        validation : tuple of numpy.ndarray, optional
            Inputs and targets for `val_loss` and early stopping.
        epochs : int
            The maximum number of passes over the data.
        batch_size : int
            Rows in each optimiser step. The last batch of an epoch may be shorter.
        patience : int or None
            With `validation`, stop after this many epochs without a lower `val_loss`, and restore
            the weights of the best epoch. None trains for all `epochs` and keeps the last weights.
        learning_rate : float, optional
            Overrides the optimiser's constant learning rate.
        shuffle : bool
            Whether to permute the rows in each epoch.
        seed : int
            Determines the initial weights, the permutations and the dropout masks.

        Returns
        -------
        Fit
            `model`, `history` and `predict(x)`.

        Raises
        ------
        Diverged
            If the training or validation loss is not finite.
        """
        _check_arguments(x, y, validation, epochs, batch_size)
        loop = self._get_loop(x.shape[1:], y.shape[1:], batch_size)
        model = self.build_model(x.shape[1:], seed)
        training_tensors = [convert_to_float_tensor(array) for array in (x, y)]
        validation_tensors = [convert_to_float_tensor(array) for array in validation or ()]
        generator = np.random.default_rng(seed)
        history, best_loss, best_epoch, best_values = [], np.inf, 0, None

        with loop.lock:
            loop.load_variables(model.variables)
            loop.reset_optimizer(learning_rate)
            for epoch in range(1, epochs + 1):
                start_time = time.perf_counter()
                row_indices = generator.permutation(len(x)) if shuffle else np.arange(len(x))
                loss = float(loop.train_epoch(*training_tensors, row_indices.astype(np.int32)))
                val_loss, values = np.nan, None
                if validation and patience is not None:
                    val_loss, values = loop.evaluate_final(*validation_tensors)
                elif validation:
                    val_loss = loop.evaluate(*validation_tensors)
                val_loss = float(val_loss)
                if not np.isfinite(loss) or (validation and not np.isfinite(val_loss)):
                    raise Diverged(
                        f"Training diverged in epoch {epoch} (seed={seed}): loss={loss:g}, "
                        f"val_loss={val_loss:g}. Lower learning_rate, or check the data for NaN."
                    )
                history.append((epoch, loss, val_loss, time.perf_counter() - start_time))
                if validation and patience is not None:
                    if val_loss < best_loss:
                        best_loss, best_epoch, best_values = val_loss, epoch, values
                    elif epoch - best_epoch >= patience:
                        break
            assign_variables(model.variables, best_values or loop.finalize_variables())
        columns = ["epoch", "loss", "val_loss", "seconds"]
        return Fit(model, pd.DataFrame(history, columns=columns), loop)

    def build_model(self, shape: Shape, seed: int) -> keras.Model:
        """Build the untrained model that a fit with this input `shape` and `seed` starts from."""
        # Keras seeds its initialisers and dropout from `random`. Its `set_random_seed` would
        # also clear TensorFlow's kernel cache, at a cost greater than a whole fit.
        with _BUILD_LOCK:
            random_state = random.getstate()
            random.seed(int(seed))
            try:
                model = self.build(shape)
                if not model.built:
                    model(tf.zeros((1, *shape)))
            finally:
                random.setstate(random_state)
        if not model.compiled:
            raise InputError("build must call model.compile(optimizer, loss) on its model")
        return model

    def _get_loop(self, x_shape: Shape, y_shape: Shape, batch_size: int) -> TrainingLoop:
        key = (x_shape, y_shape, batch_size)
        if key not in self._loops:
            self._loops[key] = TrainingLoop(self.build_model(x_shape, seed=0), *key)
        return self._loops[key]


def _check_arguments(
    x: np.ndarray,
    y: np.ndarray,
    validation: tuple[np.ndarray, np.ndarray] | None,
    epochs: int,
    batch_size: int,
) -> None:
    for name, (inputs, targets) in {"training": (x, y), "validation": validation or (x, y)}.items():
        if not len(inputs) or len(inputs) != len(targets):
            raise InputError(
                f"{name} inputs and targets must have the same number of rows, at least 1; "
                f"got {len(inputs)} and {len(targets)}"
            )
    if min(epochs, batch_size) < 1:
        raise InputError(f"epochs and batch_size must be positive; got {epochs} and {batch_size}")
