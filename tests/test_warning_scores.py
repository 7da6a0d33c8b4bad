import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, jaccard_score, precision_score, recall_score

from aqlib.bulletin import warning_scores


def test_scores_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    probability = random.random(500)
    happened, warned = random.random(500) < probability, probability >= 0.4
    scores = warning_scores.compute_contingency(warned, happened)
    assert scores["hits"] + scores["misses"] == happened.sum()
    assert scores["hits"] + scores["false_alarms"] == warned.sum()
    assert scores["pod"] == pytest.approx(recall_score(happened, warned))
    assert scores["far"] == pytest.approx(1 - precision_score(happened, warned))
    assert scores["csi"] == pytest.approx(jaccard_score(happened, warned))
    brier = [brier_score_loss(happened, chances) for chances in (probability, np.full(500, 0.3))]
    assert warning_scores.compute_brier_skill(probability, happened, 0.3) == pytest.approx(
        1 - brier[0] / brier[1]
    )


def test_without_events_the_scores_are_undefined_not_perfect():
    scores = warning_scores.compute_contingency([0, 0], [0, 0])
    assert np.isnan([scores["pod"], scores["far"], scores["csi"]]).all()
    assert np.isnan(warning_scores.compute_brier_skill([0.1, 0], [0, 0], 0))


def test_missing_value_raises():
    with pytest.raises(ValueError, match="missing"):
        warning_scores.compute_contingency([1, 0], [1, np.nan])


def test_reliability_bands():
    table = warning_scores.compute_reliability([0, 0.1, 0.6, 0.9, 1], [0, 1, 1, 0, 1], bins=5)
    np.testing.assert_allclose(table, [[0.05, 0.5, 2], [0.6, 1, 1], [0.95, 0.5, 2]])


@pytest.mark.parametrize(
    ("pollutant", "reference", "expected"),
    [("NO2", 200, 48), ("O3", 120, 21.6), ("PM10", 50, 14), ("PM2.5", 25, 9)],
)
def test_uncertainty_at_the_reference_value(pollutant, reference, expected):
    assert warning_scores.compute_uncertainty(pollutant, reference) == pytest.approx(expected)


def test_persistence_meets_the_objective_but_has_ratio_one():
    scores = warning_scores.compute_forecast_objective("PM2.5", [25, 25], [31, 19], [25, 25])
    assert scores == pytest.approx({"mqi": 6 / (6 + 9), "ratio": 1})


def test_network_90th_percentile():
    assert warning_scores.compute_90th_percentile([0.7]) == 0.7
    assert warning_scores.compute_90th_percentile(np.arange(12, 0, -1)) == pytest.approx(10.8)
