import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from aqlib import InputError
from aqlib.models import Diverged, Trainer, keras, layers
from aqlib.models.backend import tf
from aqlib.models.training_loop import BLOCK_ROW_COUNT
from aqlib.models.weight_update import ELEMENTWISE_OPTIMIZERS, WeightUpdater

optimizers = keras.optimizers


def make_data(row_count, seed=0):
    x = np.random.default_rng(seed).normal(size=(row_count, 4, 2)).astype("float32")
    return x, 2 * x[:, -1, 0] - x[:, 0, 1]


def make_builder(make_layers, make_optimizer=optimizers.Adam, loss="mse"):
    def build_model(shape):
        output_layers = keras.layers.Flatten(), keras.layers.Dense(1)
        model = keras.Sequential([keras.Input(shape), *make_layers(), *output_layers])
        model.compile(make_optimizer(), loss)
        return model

    return build_model


def make_dense_layers(**options):
    return [keras.layers.Flatten(), keras.layers.Dense(6, "tanh", **options)]


def assert_weights_close(actual_model, expected_model):
    pairs = zip(actual_model.get_weights(), expected_model.get_weights(), strict=True)
    for actual, expected in pairs:
        np.testing.assert_allclose(actual, expected, atol=2e-5)


@pytest.fixture(scope="module")
def trainer():
    return Trainer(make_builder(lambda: [*make_dense_layers(), layers.Dropout(0.2)]))


@pytest.mark.parametrize(
    ("build", "row_count"),
    [
        pytest.param(
            make_builder(
                lambda: [
                    *make_dense_layers(kernel_regularizer="l2", activity_regularizer="l1"),
                    keras.layers.BatchNormalization(),
                    layers.Dropout(0.3),
                ],
                lambda: optimizers.AdamW(optimizers.schedules.CosineDecay(0.01, 99), use_ema=True),
            ),
            BLOCK_ROW_COUNT + 64 + 7,
            id="regularizers-batch_norm-dropout-schedule-ema",
        ),
        pytest.param(
            make_builder(
                lambda: [
                    layers.Conv1D(3, 2, padding="same"),
                    layers.MaxPooling1D(2, 1, "same"),
                    layers.LSTM(5, unroll=True),
                ],
                lambda: optimizers.SGD(0.1, clipnorm=0.5, loss_scale_factor=8.0),
                "huber",
            ),
            128 + 21,
            id="lstm-clipnorm-loss_scale",
        ),
        pytest.param(
            make_builder(
                lambda: [
                    keras.layers.GRU(3),
                    keras.layers.SpectralNormalization(keras.layers.Dense(3)),
                ]
            ),
            128,
            id="gru-spectral_normalization",
            marks=pytest.mark.full,
        ),
        pytest.param(
            make_builder(
                lambda: [
                    keras.layers.Lambda(lambda x: keras.ops.cast(x > 0, "int32")),
                    keras.layers.Embedding(3, 2),
                ],
                lambda: optimizers.LossScaleOptimizer(optimizers.RMSprop()),
            ),
            128 + 5,
            id="embedding-loss_scale_optimizer",
            marks=pytest.mark.full,
        ),
    ],
)
def test_fit_matches_keras_fit(build, row_count):
    (x, y), validation = make_data(row_count), make_data(50, seed=1)
    trainer = Trainer(build)
    options = {"epochs": 2, "batch_size": 64, "shuffle": False}
    fit = trainer.fit(x, y, validation, patience=None, seed=3, **options)
    expected_model = trainer.build_model(x.shape[1:], seed=3)
    history = expected_model.fit(x, y, verbose=0, validation_data=validation, **options).history
    assert_weights_close(fit.model, expected_model)
    for name in "loss", "val_loss":
        np.testing.assert_allclose(fit.history[name], history[name], rtol=1e-4)


def make_adamw_excluding_biases():
    optimizer = optimizers.AdamW(0.1, weight_decay=0.5)
    optimizer.exclude_from_weight_decay(var_names=["bias"])
    return optimizer


@pytest.mark.parametrize(
    ("make_optimizer", "layer_options", "is_flat"),
    [
        *((kind, {}, True) for kind in sorted(ELEMENTWISE_OPTIMIZERS, key=str)),
        (lambda: optimizers.SGD(global_clipnorm=0.1), {}, True),
        (lambda: optimizers.SGD(gradient_accumulation_steps=2), {}, True),
        (lambda: optimizers.SGD(clipnorm=0.1), {}, False),
        (optimizers.Adafactor, {}, False),
        (optimizers.Lamb, {}, False),
        (optimizers.Muon, {}, False),
        (make_adamw_excluding_biases, {}, False),
        (optimizers.SGD, {"kernel_constraint": "unit_norm"}, False),
    ],
)
def test_weight_update_matches_optimizer_apply(make_optimizer, layer_options, is_flat):
    trainer = Trainer(make_builder(lambda: make_dense_layers(**layer_options), make_optimizer))
    model, expected_model = (trainer.build_model((4, 2), seed=0) for _ in range(2))
    generator = np.random.default_rng(0)
    gradients = [tf.constant(generator.normal(size=w.shape), "float32") for w in model.weights]
    updater = WeightUpdater(model, gradients)
    for _ in range(2):
        updater.apply_gradients(gradients)
        expected_model.optimizer.apply(gradients, expected_model.weights)
    assert_weights_close(model, expected_model)
    assert updater.is_flat == is_flat


def test_result_is_independent_of_earlier_and_concurrent_fits(trainer):
    x, y = make_data(300)
    other_fit = trainer.fit(*make_data(77, seed=1), epochs=2, seed=6, learning_rate=0.1)
    other_predictions = other_fit.predict(x)
    expected = Trainer(trainer.build).fit(x, y, epochs=3, seed=5).predict(x)

    def fit_and_predict(seed, shuffle=True):
        return trainer.fit(x, y, epochs=3, seed=seed, shuffle=shuffle).predict(x)

    with ThreadPoolExecutor(3) as pool:
        first, other_seed, second = pool.map(fit_and_predict, [5, 6, 5])
    np.testing.assert_array_equal(first, expected)
    np.testing.assert_array_equal(second, expected)
    np.testing.assert_array_equal(other_fit.predict(x), other_predictions)
    assert not np.allclose(other_seed, expected)
    assert not np.array_equal(fit_and_predict(5, shuffle=False), expected)


def test_early_stopping_restores_best_weights(trainer):
    x, y = make_data(300)
    fit = trainer.fit(x, y, (x, -y), epochs=50, patience=3, learning_rate=0.01)
    val_loss = fit.history["val_loss"]
    assert len(val_loss) == val_loss.idxmin() + 1 + 3 < 50
    assert np.mean((fit.predict(x)[:, 0] + y) ** 2) == pytest.approx(val_loss.min(), rel=1e-4)


def test_early_stopping_validates_and_restores_ema_weights():
    x, y = make_data(300)
    trainer = Trainer(make_builder(make_dense_layers, lambda: optimizers.Adam(0.01, use_ema=True)))
    fit = trainer.fit(x, y, (x, y), epochs=3, patience=3)
    assert_weights_close(fit.model, trainer.fit(x, y, epochs=3).model)
    expected_loss = np.mean((fit.predict(x)[:, 0] - y) ** 2)
    assert fit.history["val_loss"].min() == pytest.approx(expected_loss, rel=1e-4)


def test_non_finite_loss_raises_diverged(trainer):
    with pytest.raises(Diverged, match="epoch 1"):
        trainer.fit(*make_data(300), learning_rate=1e30)


def test_fit_trains_on_fewer_rows_than_batch_size(trainer):
    history = trainer.fit(*make_data(9), make_data(9), epochs=30, learning_rate=0.05).history
    assert history["val_loss"].min() < history["val_loss"][0] / 2


@pytest.mark.parametrize(
    ("options", "message"),
    [({"validation": make_data(0)}, "validation inputs"), ({"batch_size": 0}, "batch_size")],
)
def test_fit_rejects_invalid_arguments(trainer, options, message):
    with pytest.raises(InputError, match=message):
        trainer.fit(*make_data(9), **options)


@pytest.mark.parametrize("width", [1, 2, 3, 4])
@pytest.mark.parametrize("padding", ["valid", "same", "causal"])
def test_conv1d_matches_keras(width, padding):
    x, _ = make_data(5)
    layer, reference = (
        module.Conv1D(3, width, padding=padding, activation="relu", bias_initializer="normal")
        for module in (layers, keras.layers)
    )
    expected = reference(x)
    layer.build(x.shape)
    layer.set_weights(reference.get_weights())
    np.testing.assert_allclose(layer(x), expected, atol=1e-5)


@pytest.mark.parametrize(("width", "stride"), [(2, 1), (2, 2), (3, 1), (3, 2), (1, 3)])
@pytest.mark.parametrize("padding", ["valid", "same"])
def test_max_pooling_matches_keras_output_and_gradient(width, stride, padding):
    x = tf.constant(make_data(20)[0].round())  # rounding creates ties
    results = []
    for module in layers, keras.layers:
        with tf.GradientTape() as tape:
            tape.watch(x)
            output = module.MaxPooling1D(width, stride, padding)(x)
        results.append((output, tape.gradient(output, x)))
    for actual, expected in zip(*results, strict=True):
        np.testing.assert_array_equal(actual, expected)


def test_dropout_masks_are_independent_and_match_rate():
    layer, ones = layers.Dropout(0.2, seed=1), np.ones((400, 100), "float32")
    first, second = (layer(ones, training=True).numpy() for _ in range(2))
    assert set(first.flat) == {0, 1.25}
    assert (first == 0).mean() == pytest.approx(0.2, abs=0.01)
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.02
    assert abs(np.corrcoef(first.ravel()[1:], first.ravel()[:-1])[0, 1]) < 0.02
    np.testing.assert_array_equal(layer(ones), ones)


def test_saved_model_with_aqlib_layers_loads(tmp_path):
    x, _ = make_data(5)
    model = make_builder(
        lambda: [layers.Conv1D(3, 2), layers.MaxPooling1D(), layers.LSTM(2), layers.Dropout(0.1)]
    )(x.shape[1:])
    model.save(tmp_path / "model.keras")
    loaded_model = keras.models.load_model(tmp_path / "model.keras", compile=False)
    np.testing.assert_array_equal(loaded_model(x), model(x))


def test_unknown_xla_flag_raises_error_that_names_it():
    process = subprocess.run(
        [sys.executable, "-c", "import aqlib; aqlib.models.keras"],
        env=os.environ | {"XLA_FLAGS": "--xla_no_such_flag=1"},
        capture_output=True,
        text=True,
    )
    assert "InputError: TensorFlow cannot start with XLA_FLAGS=" in process.stderr
    assert "Unknown flag" in process.stderr
