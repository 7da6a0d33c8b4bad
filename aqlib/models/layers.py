"""Drop-in replacements for the Keras layers that XLA runs slowly on a CPU."""

from functools import reduce
from typing import Any

from aqlib.models.backend import keras, tf
from aqlib.models.gradients import is_tracing_for_xla
from aqlib.models.lstm_recurrence import compute_final_states


@keras.saving.register_keras_serializable(package="aqlib")
class Conv1D(keras.layers.Conv1D):
    """Keras's `Conv1D`, with the same weights and results, as one matrix product."""

    def call(self, inputs: Any) -> Any:
        is_standard = self.strides == self.dilation_rate == (1,) and self.groups == 1
        if not is_standard or self.data_format != "channels_last" or inputs.shape[1] is None:
            return super().call(inputs)
        (width,) = self.kernel_size
        left_padding = {"valid": 0, "same": (width - 1) // 2, "causal": width - 1}[self.padding]
        if self.padding != "valid":
            inputs = tf.pad(inputs, [(0, 0), (left_padding, width - 1 - left_padding), (0, 0)])
        step_count = inputs.shape[1] - width + 1
        patches = tf.concat(
            [inputs[:, shift : shift + step_count] for shift in range(width)], axis=-1
        )
        kernel = tf.reshape(self.kernel, (-1, self.filters))
        outputs = tf.reshape(patches, (-1, patches.shape[-1])) @ kernel
        if self.use_bias:
            outputs += self.bias
        return tf.reshape(self.activation(outputs), (-1, step_count, self.filters))


@keras.saving.register_keras_serializable(package="aqlib")
class MaxPooling1D(keras.layers.MaxPooling1D):
    """Keras's `MaxPooling1D`, as the element-wise maximum of shifted slices."""

    def call(self, inputs: Any) -> Any:
        if self.data_format != "channels_last" or inputs.shape[1] is None:
            return super().call(inputs)
        (width,), (stride,) = self.pool_size, self.strides
        span = (self.compute_output_shape(inputs.shape)[1] - 1) * stride + 1
        padding = max(span + width - 1 - inputs.shape[1], 0)
        paddings = [(0, 0), (padding // 2, padding - padding // 2), (0, 0)]
        inputs = tf.pad(inputs, paddings, constant_values=inputs.dtype.min)
        # In a tie, `tf.maximum` passes the gradient to the earlier step, as Keras's layer does.
        return reduce(tf.maximum, [inputs[:, i : i + span : stride] for i in range(width)])


@keras.saving.register_keras_serializable(package="aqlib")
class LSTM(keras.layers.LSTM):
    """Keras's `LSTM`, with the same weights and results, and a faster training step under XLA."""

    def inner_loop(
        self, sequences: Any, initial_state: Any, mask: Any, training: bool = False
    ) -> Any:
        cell = self.cell
        is_standard = (
            cell.activation is keras.activations.tanh
            and cell.recurrent_activation is keras.activations.sigmoid
            and cell.use_bias
            and not (cell.dropout or cell.recurrent_dropout)
            and not (self.return_sequences or self.go_backwards)
            and all(part is None for part in keras.tree.flatten(mask))
            and sequences.dtype == tf.float32
            and sequences.shape.is_fully_defined()
        )
        if not (is_standard and training and is_tracing_for_xla()):
            return super().inner_loop(sequences, initial_state, mask, training)
        weights = tf.concat([cell.kernel, cell.recurrent_kernel, cell.bias[None]], axis=0)
        hidden, carry = compute_final_states(sequences, weights, *initial_state)
        return hidden, hidden[:, None], [hidden, carry]


@keras.saving.register_keras_serializable(package="aqlib")
class Dropout(keras.layers.Dropout):
    """Keras's `Dropout`, with its mask drawn from an integer hash.

    Under XLA, TensorFlow's own generator costs several times the rest of a small network's step.
    """

    def call(self, inputs: Any, training: bool = False) -> Any:
        if not training or self.noise_shape is not None or not 0 < self.rate < 1:
            return super().call(inputs, training=training)
        seed, step = tf.unstack(tf.cast(self.seed_generator.next(), tf.uint32))
        indices = tf.cast(tf.reshape(tf.range(tf.size(inputs)), tf.shape(inputs)), tf.uint32)
        bits = _hash_bits(_hash_bits(indices) + _hash_bits(_hash_bits(seed) + step))
        keep_mask = bits >= tf.constant(int(self.rate * 2**32), tf.uint32)
        return tf.where(keep_mask, inputs / (1 - self.rate), tf.zeros_like(inputs))


def _hash_bits(bits: Any) -> Any:
    """MurmurHash3's finaliser: each input bit flips about half of the output bits."""
    for shift, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1):
        shifted = tf.bitwise.right_shift(bits, tf.constant(shift, tf.uint32))
        bits = tf.bitwise.bitwise_xor(bits, shifted) * tf.constant(factor, tf.uint32)
    return bits
