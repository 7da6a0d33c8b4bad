"""Apply a model's optimiser to all its weights at once, where that gives the same result.

XLA compiles and runs several kernels for each array that an optimiser updates. An element-wise
optimiser needs only one set of them for the concatenation of all the arrays.
"""

import math
from collections.abc import Callable
from typing import Any

from aqlib.models.backend import keras, tf
from aqlib.models.gradients import concatenate_flattened

# Matched by exact type, because a subclass may override the update.
ELEMENTWISE_OPTIMIZERS = {
    keras.optimizers.Adadelta,
    keras.optimizers.Adagrad,
    keras.optimizers.Adam,
    keras.optimizers.Adamax,
    keras.optimizers.AdamW,
    keras.optimizers.Ftrl,
    keras.optimizers.Lion,
    keras.optimizers.Nadam,
    keras.optimizers.RMSprop,
    keras.optimizers.SGD,
}
# Concatenation copies every weight in every step, which is cheap only while they fit in cache.
MAX_FLAT_SIZE = 100_000


class WeightUpdater:
    """Builds `model.optimizer`, on one flat vector if possible, and applies it to the model.

    `gradients` are the symbolic gradients of `model.trainable_weights`.
    """

    def __init__(self, model: keras.Model, gradients: list[Any]) -> None:
        self.optimizer, self.weights = model.optimizer, model.trainable_weights
        self.is_flat = can_flatten_update(self.optimizer, self.weights, gradients)
        self.variables = self.weights
        if self.is_flat:
            self.variables = [keras.Variable(concatenate_flattened(self.weights), name="weights")]
        if not self.optimizer.built:
            self.optimizer.build(self.variables)

    def apply_gradients(self, gradients: list[Any]) -> None:
        if self.is_flat:
            gradients = [concatenate_flattened(gradients)]
        self._update_weights(lambda variables: self.optimizer.apply(gradients, variables))

    def finalize_weights(self) -> None:
        """Do as `model.fit` does last: with `use_ema`, replace the weights by their averages."""
        self._update_weights(self.optimizer.finalize_variable_values)

    def _update_weights(self, update: Callable[[list[keras.Variable]], None]) -> None:
        if not self.is_flat:
            return update(self.weights)
        (vector,) = self.variables
        # Read the weights again: a layer such as SpectralNormalization assigns them in `call`.
        vector.assign(concatenate_flattened(self.weights))
        update(self.variables)
        parts = tf.split(vector.value, [math.prod(weight.shape) for weight in self.weights])
        for weight, part in zip(self.weights, parts, strict=True):
            weight.assign(tf.reshape(part, weight.shape))


def can_flatten_update(
    optimizer: keras.Optimizer, weights: list[keras.Variable], gradients: list[Any]
) -> bool:
    """Whether the update is independent of the shapes of `weights` and their boundaries."""
    return (
        type(optimizer) in ELEMENTWISE_OPTIMIZERS
        and not optimizer.built
        and not optimizer.clipnorm
        and sum(math.prod(weight.shape) for weight in weights) <= MAX_FLAT_SIZE
        # Keras skips a weight whose gradient is None, and has other rules for a sparse one.
        and all(isinstance(gradient, tf.Tensor) for gradient in gradients)
        and all(
            weight.dtype == "float32"
            and weight.constraint is None
            and not weight.overwrite_with_gradient
            and not optimizer._is_excluded_from_weight_decay(weight)
            for weight in weights
        )
    )
