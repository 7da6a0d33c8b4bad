"""Automatic differentiation, with matrix products arranged for XLA on a CPU.

The gradient of a layer's kernel is `transpose(inputs) @ output_gradient`. XLA passes a product
with a transposed left operand to Eigen, whose set-up costs more than the arithmetic of a small
one. Transposing in a separate kernel lets it use its faster matrix library.
"""

from collections.abc import Callable, Iterable
from typing import Any

from aqlib.models.backend import keras, tf

# isort: split
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.python.ops import math_grad

# For larger operands the separate transposition costs more than it saves.
MAX_TRANSPOSED_SIZE = 16_384


def is_tracing_for_xla() -> bool:
    return tf.__internal__.get_enclosing_xla_context() is not None


def materialize_tensor(tensor: tf.Tensor) -> tf.Tensor:
    """Make XLA store `tensor`, rather than fuse its computation into each of its consumers."""
    return xla.optimization_barrier(tensor)[0] if is_tracing_for_xla() else tensor


def concatenate_flattened(tensors: Iterable[Any]) -> tf.Tensor:
    """Join `tensors` in one vector. XLA vectorises a concatenation only if it is not fused."""
    vectors = [materialize_tensor(tf.reshape(tensor, [-1])) for tensor in tensors]
    return materialize_tensor(tf.concat(vectors, axis=0))


def differentiate_loss(
    compute_loss: Callable[[], tf.Tensor], model: keras.Model
) -> tuple[tf.Tensor, list[Any]]:
    """Return the loss and the gradients that `model.optimizer` expects. Call it while tracing."""
    overrides = {"MatMul": "AqlibMatMul"} if is_tracing_for_xla() else {}
    with tf.compat.v1.get_default_graph().gradient_override_map(overrides):
        loss = compute_loss()
    weights = [weight.value for weight in model.trainable_weights]
    # Unlike GradientTape, tf.gradients applies the overrides.
    return loss, tf.gradients(model.optimizer.scale_loss(loss), weights)


@tf.RegisterGradient("AqlibMatMul")
def _differentiate_matmul(operation: tf.Operation, gradient: tf.Tensor) -> Any:
    inputs, kernel = operation.inputs
    sizes = [tensor.shape.num_elements() for tensor in (inputs, kernel, *operation.outputs)]
    if (
        operation.get_attr("transpose_a")
        or operation.get_attr("transpose_b")
        or inputs.dtype != tf.float32
        or any(size is None or size > MAX_TRANSPOSED_SIZE for size in sizes)
    ):
        return math_grad._MatMulGrad(operation, gradient)

    def transpose_tensor(tensor: tf.Tensor) -> tf.Tensor:
        return materialize_tensor(tf.transpose(materialize_tensor(tensor)))

    if kernel.shape[0] > kernel.shape[1]:  # transpose the smaller operand
        kernel_gradient = tf.transpose(materialize_tensor(transpose_tensor(gradient) @ inputs))
    else:
        kernel_gradient = transpose_tensor(inputs) @ gradient
    return tf.matmul(gradient, kernel, transpose_b=True), kernel_gradient
