"""The LSTM recurrence and its gradient, arranged for XLA on a CPU.

Matrices are transposed to (features, batch), so that each gate is a contiguous slice and no
product has a transposed left operand. Between products they are flattened, because XLA vectorises
loops over one axis best. Each time step is one product and one `tanh` for all four gates.
"""

from typing import Any

import numpy as np

from aqlib.models.backend import tf
from aqlib.models.gradients import concatenate_flattened, materialize_tensor


@tf.custom_gradient
def compute_final_states(
    sequences: tf.Tensor, weights: tf.Tensor, hidden: tf.Tensor, carry: tf.Tensor
) -> Any:
    """Return the hidden and carry states after the last step of `sequences`.

    `sequences` is (batch, steps, inputs). `weights` stacks Keras's kernel, recurrent kernel and
    bias by rows; its columns are the input, forget, candidate and output gates.
    """
    batch_size, step_count, input_count = sequences.shape
    row_count, unit_count = weights.shape[0], weights.shape[1] // 4
    inputs = tf.transpose(sequences, (1, 2, 0))
    # sigmoid(z) = tanh(z / 2) / 2 + 1 / 2. The candidate gate is tanh(z).
    gate_scales = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), unit_count)
    scaled_weights = tf.transpose(materialize_tensor(weights * gate_scales))

    def flatten_matrix(matrix: tf.Tensor) -> tf.Tensor:
        return materialize_tensor(tf.reshape(matrix, [-1]))

    def restore_matrix(vector: tf.Tensor) -> tf.Tensor:
        return tf.reshape(vector, (-1, batch_size))

    def run_forward_step(step: Any, hidden: Any, carry: Any, arrays: Any) -> Any:
        stacked = concatenate_flattened([inputs[step], hidden, tf.ones(batch_size)])
        gates = tf.tanh(flatten_matrix(scaled_weights @ restore_matrix(stacked)))
        input_gate, forget_gate, candidate, output_gate = _split_gates(gates)
        next_carry = materialize_tensor(forget_gate * carry + input_gate * candidate)
        activation = materialize_tensor(tf.tanh(next_carry))
        values = stacked, gates, carry, activation
        arrays = [array.write(step, value) for array, value in zip(arrays, values, strict=True)]
        return step + 1, output_gate * activation, next_carry, arrays

    arrays = [
        tf.TensorArray(tf.float32, step_count, element_shape=[size * batch_size])
        for size in (row_count, 4 * unit_count, unit_count, unit_count)
    ]
    states = [flatten_matrix(tf.transpose(state)) for state in (hidden, carry)]
    _, *states, arrays = tf.while_loop(
        lambda step, *_: step < step_count, run_forward_step, (0, *states, arrays)
    )
    forward_values = [array.stack() for array in arrays]

    # A name that starts with `d_` is the gradient of the loss with respect to that value.
    def run_backward_step(
        step: Any, d_inputs: Any, d_weights: Any, d_hidden: Any, d_carry: Any
    ) -> Any:
        stacked, gates, carry, activation = (values[step] for values in forward_values)
        input_gate, forget_gate, candidate, output_gate = _split_gates(gates)
        d_carry = materialize_tensor(d_carry + d_hidden * output_gate * (1 - activation**2))
        d_gates = [
            d_carry * candidate * input_gate * (1 - input_gate),
            d_carry * carry * forget_gate * (1 - forget_gate),
            d_carry * input_gate * (1 - candidate**2),
            d_hidden * activation * output_gate * (1 - output_gate),
        ]
        d_product = restore_matrix(concatenate_flattened(d_gates))
        return (
            step - 1,
            d_inputs.write(step, weights[:input_count] @ d_product),
            d_weights + tf.matmul(restore_matrix(stacked), d_product, transpose_b=True),
            flatten_matrix(recurrent_kernel @ d_product),
            d_carry * forget_gate,
        )

    def compute_gradients(*d_outputs: tf.Tensor) -> Any:
        d_inputs = tf.TensorArray(tf.float32, step_count, element_shape=inputs.shape[1:])
        d_states = [flatten_matrix(tf.transpose(d_output)) for d_output in d_outputs]
        _, d_inputs, d_weights, *d_states = tf.while_loop(
            lambda step, *_: step >= 0,
            run_backward_step,
            (step_count - 1, d_inputs, tf.zeros_like(weights), *d_states),
        )
        d_states = [tf.transpose(restore_matrix(d_state)) for d_state in d_states]
        return tf.transpose(d_inputs.stack(), (2, 0, 1)), d_weights, *d_states

    recurrent_kernel = materialize_tensor(weights[input_count:-1])
    return [tf.transpose(restore_matrix(state)) for state in states], compute_gradients


def _split_gates(gates: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """Return the four gates' activations, given the `tanh` of their scaled inputs."""
    input_gate, forget_gate, candidate, output_gate = tf.split(materialize_tensor(gates), 4)
    return input_gate * 0.5 + 0.5, forget_gate * 0.5 + 0.5, candidate, output_gate * 0.5 + 0.5
