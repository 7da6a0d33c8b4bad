"""One model's traced functions: an epoch of training, the validation loss and predictions.

Nothing here uses AutoGraph, which `model.fit` does not apply to a model's code either.
"""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from aqlib.models.backend import keras, tf
from aqlib.models.gradients import differentiate_loss
from aqlib.models.weight_update import WeightUpdater

type Shape = tuple[int, ...]

# XLA compiles for fixed shapes. Passing it blocks of this many rows lets one compilation serve
# data of any length, and keeps a block in the processor's cache.
BLOCK_ROW_COUNT = 4096


class TrainingLoop:
    """Traces `model` once. Each fit acquires `lock` and loads its own variables into the model."""

    def __init__(self, model: keras.Model, x_shape: Shape, y_shape: Shape, batch_size: int) -> None:
        self.model, self.batch_size = model, batch_size
        self.lock = threading.Lock()
        x, y = tf.TensorSpec((None, *x_shape)), tf.TensorSpec((None, *y_shape))

        self._gradient_graph = _trace_function(
            self._compute_gradients, x, y
        ).get_concrete_function()
        self.updater = WeightUpdater(model, self._gradient_graph.structured_outputs[1])
        self._initial_optimizer_state = [variable.numpy() for variable in model.optimizer.variables]
        self._block_graph = tf.function(self._train_block, jit_compile=True, autograph=False)

        self.train_epoch = _trace_function(self._train_epoch, x, y, tf.TensorSpec([None], tf.int32))
        self.evaluate = _trace_function(lambda x, y: self._compute_loss(x, y, training=False), x, y)
        self.evaluate_final = _trace_function(self._evaluate_final, x, y)
        self.predict = _trace_function(lambda x: model(x, training=False), x)

    def load_variables(self, values: list[Any]) -> None:
        assign_variables(self.model.variables, values)

    def reset_optimizer(self, learning_rate: float | None) -> None:
        assign_variables(self.model.optimizer.variables, self._initial_optimizer_state)
        if learning_rate is not None:
            self.model.optimizer.learning_rate = learning_rate

    def finalize_variables(self) -> list[tf.Tensor]:
        """End training as `model.fit` does, and return the values of the model's variables."""
        self.updater.finalize_weights()
        return _copy_values(self.model.variables)

    def _evaluate_final(self, x: tf.Tensor, y: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """Return the loss and the variables that ending training now would give."""
        weights = _copy_values(self.updater.weights)
        values = self.finalize_variables()
        loss = self._compute_loss(x, y, training=False)
        assign_variables(self.updater.weights, weights)
        return loss, values

    def _train_epoch(self, x: tf.Tensor, y: tf.Tensor, row_indices: tf.Tensor) -> tf.Tensor:
        """Train on the rows in the order of `row_indices`, and return their mean loss."""
        row_count = tf.size(row_indices)
        batch_count, remainder = row_count // self.batch_size, row_count % self.batch_size
        batches_per_block = max(BLOCK_ROW_COUNT // self.batch_size, 1)
        padding = -row_count % (batches_per_block * self.batch_size)
        blocks = tf.reshape(
            tf.pad(row_indices, [(0, padding)]), (-1, batches_per_block, self.batch_size)
        )

        def train_block(index: tf.Tensor) -> tf.Tensor:
            step_count = tf.minimum(batch_count - index * batches_per_block, batches_per_block)
            block = blocks[index]
            return self._block_graph(tf.gather(x, block), tf.gather(y, block), step_count)

        def train_short_batch() -> tf.Tensor:
            # Its size depends on the data, so it runs outside XLA.
            batch = row_indices[-remainder:]
            loss, gradients = self._gradient_graph(tf.gather(x, batch), tf.gather(y, batch))
            self.updater.apply_gradients(gradients)
            return loss * tf.cast(remainder, tf.float32)

        block_count = (batch_count + batches_per_block - 1) // batches_per_block
        total = _sum_over_range(train_block, block_count) * self.batch_size
        total += tf.cond(remainder > 0, train_short_batch, lambda: 0.0)
        return total / tf.cast(row_count, tf.float32)

    def _train_block(self, x: tf.Tensor, y: tf.Tensor, step_count: tf.Tensor) -> tf.Tensor:
        def train_batch(index: tf.Tensor) -> tf.Tensor:
            loss, gradients = self._compute_gradients(x[index], y[index])
            self.updater.apply_gradients(gradients)
            return loss

        return _sum_over_range(train_batch, step_count)

    def _compute_gradients(self, x: tf.Tensor, y: tf.Tensor) -> tuple[tf.Tensor, list[Any]]:
        return differentiate_loss(lambda: self._compute_loss(x, y, training=True), self.model)

    def _compute_loss(self, x: tf.Tensor, y: tf.Tensor, training: bool) -> tf.Tensor:
        return self.model.compute_loss(x, y, self.model(x, training=training), training=training)


def assign_variables(variables: list[keras.Variable], values: list[Any]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


def convert_to_float_tensor(values: np.ndarray) -> tf.Tensor:
    return tf.convert_to_tensor(np.asarray(values, dtype=np.float32))


def _copy_values(variables: list[keras.Variable]) -> list[tf.Tensor]:
    return [tf.identity(variable.value) for variable in variables]


def _trace_function(function: Callable[..., Any], *signature: tf.TensorSpec) -> Any:
    return tf.function(function, input_signature=signature, autograph=False)


def _sum_over_range(function: Callable[[tf.Tensor], tf.Tensor], count: tf.Tensor) -> tf.Tensor:
    """Compute `sum(function(index) for index in range(count))` in the graph, sequentially."""
    _, total = tf.while_loop(
        lambda index, _: index < count,
        lambda index, total: (index + 1, total + function(index)),
        (0, 0.0),
        parallel_iterations=1,
    )
    return total
