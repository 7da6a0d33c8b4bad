"""The network: quantiles of the linear model's error, for every pollutant at any lead.

A trunk reads the state at the origin once. Each lead's features then scale and shift the trunk's
output, so training can sample a few leads of each row and all leads share the weights.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from aqlib.constants import QUANTILES
from aqlib.metrics import compute_pinball_loss

if TYPE_CHECKING:
    from aqlib.models.trainer import Trainer

LEVELS = np.array(list(QUANTILES.values()), np.float32)
MEDIAN_INDEX = len(LEVELS) // 2
# The quantiles of a typical error whose mean absolute value is 1; the network predicts offsets.
PRIOR_QUANTILES = np.array([-2.1, -1.55, -0.75, 0, 0.75, 1.55, 2.1], np.float32)

type Weights = dict[str, Any]


@dataclass(frozen=True)
class NetworkConfig:
    trunk_width: int = 192
    head_width: int = 96
    has_head_layer: bool = False  # a residual layer after the lead's features have entered
    batch_size: int = 256
    dropout: float = 0.3
    learning_rate: float = 6e-3
    weight_decay: float = 1.0


def apply_network(
    weights: Weights,
    state: Any,
    station: Any,
    lead_features: Any,
    ops: Any = np,
    apply_dropout: Callable[[Any], Any] = lambda x: x,
) -> Any:
    """Return (row, lead, pollutant × quantile). `ops` is NumPy to predict, `keras.ops` to train."""

    def apply_dense(name: str, x: Any) -> Any:
        return ops.matmul(x, weights[name]) + weights[f"{name}_bias"]

    def apply_relu(x: Any) -> Any:
        return ops.maximum(x, 0.0)

    def apply_by_lead(name: str, x: Any) -> Any:
        flat = apply_dense(name, ops.reshape(x, (-1, x.shape[-1])))
        return ops.reshape(flat, (-1, x.shape[1], flat.shape[-1]))

    embedding = ops.take(weights["site"], station, axis=0)
    hidden = apply_dropout(apply_relu(apply_dense("first", state) + embedding))
    hidden = apply_dropout(apply_relu(apply_dense("second", hidden)))
    trunk = (apply_dense("third", hidden) + apply_dense("skip", state))[:, None]
    gain, shift = apply_by_lead("gain", lead_features), apply_by_lead("shift", lead_features)
    head = apply_relu(trunk * (1 + gain) + shift)
    if "head" in weights:
        head = head + apply_relu(apply_by_lead("head", head))
    return apply_by_lead("out", head)


def prepare_training(
    x: np.ndarray,
    y: np.ndarray,
    state_size: int,
    station_count: int,
    step_count: int,
    config: NetworkConfig,
    seed: int,
) -> Callable[[], Weights]:
    """Return a job that fits rows of [station, state, each lead's features] to [error, weight].

    TensorFlow is imported here, so that another thread can safely run the job.
    """
    batch_count = len(x) // config.batch_size
    epochs = max(round(step_count / batch_count), 1)
    trainer = _get_trainer(state_size, station_count, *y.shape[1:3], epochs * batch_count, config)
    rows = slice(batch_count * config.batch_size)

    def train_network() -> Weights:
        fit = trainer.fit(x[rows], y[rows], epochs=epochs, batch_size=config.batch_size, seed=seed)
        return {weight.name: weight.numpy() for weight in fit.model.trainable_weights}

    return train_network


@lru_cache(maxsize=4)
def _get_trainer(
    state_size: int,
    station_count: int,
    lead_count: int,
    pollutant_count: int,
    step_count: int,
    config: NetworkConfig,
) -> Trainer:
    from aqlib.models.backend import keras
    from aqlib.models.layers import Dropout
    from aqlib.models.trainer import Trainer

    ops, trunk_width, head_width = keras.ops, config.trunk_width, config.head_width

    class Network(keras.Model):
        def __init__(self, lead_size: int) -> None:
            super().__init__()
            self.lead_size, self.dropout = lead_size, Dropout(config.dropout)
            self.add_weight((station_count, trunk_width), "zeros", name="site")
            shapes = {
                "first": (state_size, trunk_width),
                "second": (trunk_width, trunk_width),
                "third": (trunk_width, head_width),
                "skip": (state_size, head_width),
                "gain": (lead_size, head_width),
                "shift": (lead_size, head_width),
                "out": (head_width, pollutant_count * len(LEVELS)),
            }
            if config.has_head_layer:
                shapes["head"] = (head_width, head_width)
            for name, shape in shapes.items():
                initializer = "zeros" if name in ("skip", "gain", "out") else "glorot_uniform"
                self.add_weight(shape, initializer, name=name)
                self.add_weight(shape[1:], "zeros", name=f"{name}_bias")

        def call(self, x: Any, training: bool = False) -> Any:
            output = apply_network(
                {weight.name: weight for weight in self.trainable_weights},
                x[:, 1 : 1 + state_size],
                ops.cast(x[:, 0], "int32"),
                ops.reshape(x[:, 1 + state_size :], (-1, lead_count, self.lead_size)),
                ops,
                lambda hidden: self.dropout(hidden, training=training),
            )
            shape = (-1, lead_count, pollutant_count, len(LEVELS))
            return ops.reshape(output, shape) + PRIOR_QUANTILES

    def compute_loss(y: Any, quantiles: Any) -> Any:
        return ops.mean(y[..., 1:] * compute_pinball_loss(y[..., :1], quantiles, LEVELS))

    def build_model(shape: tuple[int, ...]) -> Any:
        model = Network((shape[0] - 1 - state_size) // lead_count)
        schedule = keras.optimizers.schedules.CosineDecay(config.learning_rate, step_count)
        optimizer = keras.optimizers.AdamW(schedule, weight_decay=config.weight_decay)
        model.compile(optimizer, compute_loss)
        return model

    return Trainer(build_model)
