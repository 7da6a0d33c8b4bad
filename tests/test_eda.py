"""The autocorrelation function that `02_eda` defines."""

from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import aqlib

PROJECT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def compute_autocorrelation():
    cells = nbformat.read(PROJECT / "notebooks" / "02_eda.ipynb", 4).cells
    (source,) = (cell.source for cell in cells if "def compute_autocorrelation" in cell.source)
    namespace = {"np": np, "pd": pd}
    exec(source, namespace)
    return namespace["compute_autocorrelation"]


@pytest.mark.parametrize("missing_share", [0, 0.3])
def test_gaps_do_not_bias_the_correlations_of_an_ar2_process(
    compute_autocorrelation, missing_share
):
    generator = np.random.default_rng(0)
    series = pd.Series(50 + lfilter([1], [1, -0.5, -0.3], generator.normal(size=40_000)))
    series = series.mask(generator.random(len(series)) < missing_share)
    partial = [compute_autocorrelation(series, lag, partial=True) for lag in (1, 2, 3)]
    assert partial == pytest.approx([0.5 / 0.7, 0.3, 0], abs=0.025)
    assert compute_autocorrelation(series, 2) == pytest.approx(0.25 / 0.7 + 0.3, abs=0.025)


def test_partial_correlation_is_nan_without_complete_windows(compute_autocorrelation):
    series = pd.Series(np.random.default_rng(0).normal(size=2000))
    series[::24] = np.nan  # a daily calibration hour
    assert np.isnan(compute_autocorrelation(series, 24, partial=True))
    assert abs(compute_autocorrelation(series, 24)) < 0.1


def test_lag_1_correlation_of_an_export_with_gaps(compute_autocorrelation):
    path = PROJECT / "../shared/exports/cpcb-bengaluru.xlsx"
    if not path.exists():
        pytest.skip(f"{path.name} is not available")
    series = aqlib.hourly(aqlib.read(path))["PM2.5"]
    assert compute_autocorrelation(series, 1) == pytest.approx(0.830, abs=0.0005)
