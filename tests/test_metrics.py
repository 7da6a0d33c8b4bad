import HydroErr
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_pinball_loss

from aqlib.errors import InputError
from aqlib.metrics import compute_metrics, compute_pinball_loss, evaluate, join_observations

TIMES = pd.date_range("2021-01-01", periods=4, freq="h")
OBSERVATIONS = pd.DataFrame({"station": "A", "time": TIMES, "PM2.5": [10, 20, np.nan, 40]})


def make_forecasts(model, mean, **quantiles):
    case = {"station": "A", "pollutant": "PM2.5", "origin": TIMES - pd.Timedelta("1h")}
    return pd.DataFrame(case | {"time": TIMES, "model": model, "mean": mean} | quantiles)


def evaluate_forecasts(*tables):
    return evaluate(join_observations(pd.concat(tables), OBSERVATIONS)).set_index("model")


def test_metrics_match_hand_calculation():
    # Errors 1, 1, 1 on observations with variance 2/3; Willmott's denominator is 1 + 1 + 9.
    expected = {"mse": 1, "rmse": 1, "bias": 1, "r2": -0.5, "nse": -0.5, "r2_pearson": 1}
    expected |= {"willmott": 8 / 11, "kge": 0.5}
    assert compute_metrics([1, 2, 3], [2, 3, 4]) == pytest.approx(expected)


def test_metrics_match_hydroerr():
    rng = np.random.default_rng(0)
    observed = rng.gamma(2, 30, 500)
    predicted = 0.8 * observed + rng.normal(5, 15, 500)
    names = {"mae": "mae", "mse": "mse", "rmse": "rmse", "bias": "me", "r2": "nse", "nse": "nse"}
    names |= {"r2_pearson": "r_squared", "willmott": "d", "kge": "kge_2009"}
    expected = {key: getattr(HydroErr, name)(predicted, observed) for key, name in names.items()}
    matched = pd.DataFrame({"observed": observed, "mean": predicted, "persistence": 0.0})
    scores = evaluate(matched.assign(model="mine", pollutant="O3"), ["pollutant"])
    assert scores.loc[0, list(names)].to_dict() == pytest.approx(expected)


def test_r2_of_constant_series_is_nan():
    assert np.isnan(compute_metrics(np.full(7, 0.1), np.arange(7.0))["r2"])


def test_all_models_are_scored_on_the_same_observed_rows():
    partial = make_forecasts("partial", [11.0, 0, 0, 41]).drop(index=1)
    scores = evaluate_forecasts(make_forecasts("persistence", [14.0, 0, 0, 44]), partial)
    assert scores[["n", "mae", "skill"]].T.to_dict("list") == {
        "partial": [2, 1, 0.75],
        "persistence": [2, 4, 0],
    }


def test_absolute_errors_use_median_and_squared_errors_use_mean():
    observed = OBSERVATIONS["PM2.5"].fillna(0)
    scores = evaluate_forecasts(
        make_forecasts("persistence", observed + 4),
        make_forecasts("mine", observed + 3, q50=observed + 1),
    )
    assert scores.loc["mine", ["mae", "skill", "mse", "bias"]].tolist() == [1, 0.75, 9, 3]
    assert scores.loc["persistence", "mae"] == 4


def test_quantile_scores_match_hand_calculation():
    mine = make_forecasts("mine", 0.0, q10=10.0, q50=20.0, q90=30.0)
    scores = evaluate_forecasts(mine, make_forecasts("persistence", 1.0))
    pinball = ((0 + 5 + 2) + (1 + 0 + 1) + (3 + 10 + 9)) / 9
    names = ["quantile_loss", "coverage"]
    assert scores.loc["mine", names].tolist() == pytest.approx([2 * pinball / (70 / 3), 2 / 3])
    assert scores.loc["persistence", names].isna().all()


def test_skill_is_pooled_over_stations_then_averaged_over_pollutants():
    rows = [("A", "CO", 90, 100), ("B", "CO", 10, 300), ("A", "O3", 1, 1)]
    matched = pd.DataFrame(rows, columns=["station", "pollutant", "mean", "persistence"])
    scores = evaluate(matched.assign(model="mine", observed=0.0), by=[])
    assert scores.loc[0, ["n", "skill"]].tolist() == pytest.approx([3, (0.75 + 0) / 2])
    assert "mae" not in scores


def test_invalid_tables_raise_input_error():
    with pytest.raises(InputError, match="1 forecasts of broken"):
        evaluate_forecasts(make_forecasts("broken", [1, np.nan, 1, 1]))
    with pytest.raises(InputError, match="two forecasts"):
        evaluate_forecasts(*[make_forecasts("duplicate", 1.0)] * 2)
    with pytest.raises(InputError, match="`matched` lacks the columns: observed"):
        evaluate(make_forecasts("mine", 1.0))
    with pytest.raises(InputError, match="no rows"):
        evaluate_forecasts(make_forecasts("mine", 1.0).assign(station="B"))


@pytest.mark.parametrize("level", [0.05, 0.5, 0.9])
def test_pinball_loss_matches_scikit_learn(level):
    observed, predicted = np.random.default_rng(0).normal(size=(2, 50))
    expected = mean_pinball_loss(observed, predicted, alpha=level)
    assert compute_pinball_loss(observed, predicted, level).mean() == pytest.approx(expected)


def test_pinball_loss_is_differentiable_on_tensors():
    from aqlib.models.backend import tf

    predicted = tf.Variable([6.0, 14.0])
    with tf.GradientTape() as tape:
        loss = compute_pinball_loss(tf.constant(10.0), predicted, np.float32([0.75, 0.75]))
    assert loss.numpy().tolist() == [3, 1]
    assert tape.gradient(loss, predicted).numpy().tolist() == [-0.75, 0.25]
