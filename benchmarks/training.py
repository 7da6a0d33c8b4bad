"""CPU seconds an epoch for each network: plain `fit`, the best-tuned `fit`, and `Trainer`.

All three get the same architecture, batch size and data, and one thread. The first epoch, which
compiles, is excluded. `fit` is tuned over `steps_per_execution` and XLA, with aqlib's layers.
Arguments name the networks to measure; the default is all of them.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from timing import publish_table

import aqlib

ROW_COUNT = 25_000
NETWORKS = {  # notebook, the paper's key in params/study.yml, encoding, batch size
    "dnn": ("11_dnn", "alsabagh", "unencoded", 32),
    "cnn": ("12_cnn", "alsabagh", "unencoded", 32),
    "lstm": ("13_ann_lstm", "alsabagh", "unencoded", 32),
    "rnn": ("15_rnn_hybrid", "utku", "none", 64),
    "cnn_rnn": ("15_rnn_hybrid", "utku", "none", 64),
}
TUNED_OPTIONS = [
    {"jit_compile": True, "steps_per_execution": 32},
    {"jit_compile": True, "steps_per_execution": 1024},
    {"jit_compile": False, "steps_per_execution": 1024},
]
TRAINER_EPOCH_COUNT = 10


def clone_with_keras_layers(model: aqlib.models.keras.Model) -> aqlib.models.keras.Model:
    """Clone `model` with Keras's own layers in place of aqlib's subclasses."""
    keras = aqlib.models.keras
    return keras.models.clone_model(
        model,
        clone_function=lambda layer: getattr(keras.layers, type(layer).__name__).from_config(
            layer.get_config()
        ),
    )


def measure_keras_fit(
    model: aqlib.models.keras.Model, data: list[np.ndarray], batch_size: int, **options: object
) -> float:
    """Return the CPU seconds of the faster of two epochs."""
    end_times: list[float] = []
    timer = aqlib.models.keras.callbacks.LambdaCallback(
        on_epoch_end=lambda epoch, logs: end_times.append(time.process_time())
    )
    model.compile("adam", "mse", **options)
    model.fit(*data, batch_size=batch_size, epochs=3, verbose=0, callbacks=[timer])
    return float(np.diff(end_times).min())


def measure_trainer(trainer: aqlib.Trainer, data: list[np.ndarray], batch_size: int) -> float:
    """Return the mean CPU seconds of the epochs that a longer fit adds to a one-epoch fit."""
    end_times = []
    for epochs in 1, 1, 1 + TRAINER_EPOCH_COUNT:
        trainer.fit(*data, epochs=epochs, batch_size=batch_size)
        end_times.append(time.process_time())
    short_seconds, long_seconds = np.diff(end_times)
    return float(long_seconds - short_seconds) / TRAINER_EPOCH_COUNT


def measure_network(network: str) -> dict[str, str | float]:
    notebook, paper, encoding, batch_size = NETWORKS[network]
    readings = aqlib.simulate(stations=1, days=1900)
    task = aqlib.make_task(readings, "PM2.5", getattr(aqlib.load_study(), paper))
    windows = task.make_windows(aqlib.make_features(task, encoding))
    data = [array[:ROW_COUNT] for array in windows.train]
    build, shape = aqlib.defined_in(notebook, f"build_{network}"), data[0].shape[1:]
    return {
        "network": network,
        "plain_fit_s": measure_keras_fit(clone_with_keras_layers(build(shape)), data, batch_size),
        "tuned_fit_s": min(
            measure_keras_fit(build(shape), data, batch_size, **options)
            for options in TUNED_OPTIONS
        ),
        "ours_s": measure_trainer(aqlib.Trainer(build), data, batch_size),
    }


if __name__ == "__main__":
    # A process for each network, so that none inherits another's heap and caches.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        table = pd.DataFrame(pool.map(measure_network, sys.argv[1:] or NETWORKS))
    publish_table(
        "training",
        table.eval("x_plain = plain_fit_s / ours_s").eval("x_tuned = tuned_fit_s / ours_s"),
    )
