import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter

from aqlib import significance


def test_p_value_matches_statsmodels_hac_test():
    rng = np.random.default_rng(1)
    reference = rng.gamma(2, 5, 400)
    losses = reference + lfilter([1], [1, -0.6], rng.normal(-0.1, 1, 400))
    fit = sm.OLS(losses - reference, np.ones(400)).fit(cov_type="HAC", cov_kwds={"maxlags": 20})
    assert significance.compute_gain(losses, reference)["p"] == pytest.approx(fit.pvalues[0])


def test_interval_coverage_is_nominal_under_autocorrelation():
    rng = np.random.default_rng(2)
    covered = []
    for _ in range(300):
        errors = lfilter([1], [1, -0.85], rng.normal(size=(2, 3000)))
        result = significance.compute_gain(0.8 * errors[0] ** 2, errors[1] ** 2)
        covered.append(result["low"] <= 0.2 <= result["high"])
    assert 0.9 <= np.mean(covered) <= 0.99


def test_duplicate_series_do_not_narrow_pooled_interval():
    losses, reference = np.random.default_rng(3).gamma(2, 5, (2, 500))
    duplicates = (pd.DataFrame({"a": values, "b": 100 * values}) for values in (losses, reference))
    expected = significance.compute_gain(losses, reference)
    assert significance.compute_pooled_gain(*duplicates) == pytest.approx(expected)


def test_classify_outcomes_corrects_for_multiple_tests():
    scores = pd.DataFrame(
        {"mse_skill": [0.1, -0.1, 0.1, 0.1], "mse_skill_p": [0.001, 0.01, 0.04, 0.5]}
    )
    expected = ["better", "worse", "no clear difference", "no clear difference"]
    assert list(significance.classify_outcomes(scores)) == expected
