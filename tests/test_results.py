import numpy as np
import pandas as pd
import pytest

import aqlib
from aqlib import results
from aqlib.errors import InputError

# The tolerance that each model's notebook passes to `check_record`.
TOLERANCES = {"dnn": 0.05, "cnn": 0.05, "ann": 0.09, "lstm": 0.09}


@pytest.fixture(autouse=True)
def enable_check(monkeypatch):
    monkeypatch.setenv("AQ_CHECK_RECORD", "1")


@pytest.fixture(scope="module")
def reference():
    return results.read_table("alsabagh")


def select_notebook_rows(reference, model):
    models = ["ann", "lstm"] if model in ("ann", "lstm") else [model]
    rows = reference[reference["model"].isin([*models, "persistence"])]
    return rows.query("station == 'Dongsi' and seed == 0")


@pytest.mark.parametrize("model", TOLERANCES)
@pytest.mark.parametrize("remaining_skill", [0, 0.1])
def test_check_record_rejects_persistence_in_place_of_a_network(reference, model, remaining_skill):
    scores = select_notebook_rows(reference, model)
    results.check_record(scores, "alsabagh", TOLERANCES[model])
    scores.loc[scores["model"] == model, "mse_skill"] *= remaining_skill
    with pytest.raises(AssertionError, match=model):
        results.check_record(scores, "alsabagh", TOLERANCES[model])


@pytest.mark.parametrize("model", TOLERANCES)
def test_check_record_accepts_differences_between_seeds(reference, model, monkeypatch):
    by_seed = reference.pivot(
        index=[*results.TASK_KEYS, "model", "encoding"], columns="seed", values="mse_skill"
    ).dropna()
    if model in ("ann", "lstm"):
        by_seed = by_seed.xs("PM2.5", level="pollutant")
    differences = by_seed.diff(axis=1).iloc[:, 1:].to_numpy().ravel()
    scores = select_notebook_rows(reference, model).query("model == @model")
    monkeypatch.setattr(results, "read_table", lambda name: scores)
    generator, failure_count = np.random.default_rng(0), 0
    for _ in range(50):
        skill = scores["mse_skill"] + generator.choice(differences, len(scores))
        try:
            results.check_record(scores.assign(mse_skill=skill), "alsabagh", TOLERANCES[model])
        except AssertionError:
            failure_count += 1
    assert differences.std() > 0.02
    assert failure_count <= 2


@pytest.mark.parametrize(
    ("contrast", "tolerance"),
    [
        ("the encoded DNN against persistence", 0.06),
        ("Beijing: hybrid against persistence", 0.06),
        ("India: encoded calendar against persistence", 0.15),
    ],
)
def test_check_record_rejects_a_contrast_without_gain_on_persistence(contrast, tolerance):
    contrasts = results.read_table("contrasts")
    options = {"score": "gain", "keys": ["contrast"]}
    results.check_record(contrasts, "contrasts", tolerance, **options)
    contrasts.loc[contrasts["contrast"] == contrast, "gain"] = 0
    with pytest.raises(AssertionError, match=contrast):
        results.check_record(contrasts, "contrasts", tolerance, **options)


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda scores: scores.iloc[:0],
        lambda scores: scores.assign(station="Unknown"),
        lambda scores: scores.assign(mse_skill=scores["mse_skill"].iloc[1:]),
        lambda scores: scores.assign(mse_skill=scores["mse_skill"] + 0.2),
    ],
    ids=["empty", "unknown key", "one NaN", "too good"],
)
def test_check_record_rejects_invalid_scores_only_when_enabled(reference, corrupt, monkeypatch):
    scores = corrupt(select_notebook_rows(reference, "dnn"))
    with pytest.raises(AssertionError):
        results.check_record(scores, "alsabagh")
    monkeypatch.delenv("AQ_CHECK_RECORD")
    results.check_record(scores, "alsabagh")


def make_matched(error_scales, row_count=3000):
    """Simulate normal errors with the scale `error_scales[model, station, seed]`."""
    generator = np.random.default_rng(0)
    times = pd.date_range("2021-01-01", periods=row_count, freq="h")
    return pd.concat(
        pd.DataFrame({"time": times, "mean": 50 + generator.normal(0, scale, row_count)}).assign(
            model=model, station=station, seed=seed, pollutant="O3", observed=50.0
        )
        for (model, station, seed), scale in error_scales.items()
    )


def test_contrast_recovers_the_mean_gain_of_series_with_different_scales():
    scales = {("old", "A", 0): 1, ("new", "A", 0): 0.9**0.5}
    scales |= {("old", "B", 0): 100, ("new", "B", 0): 100 * 0.5**0.5}
    contrast = results.compute_contrast(make_matched(scales), "new", "old")
    assert contrast["gain"] == pytest.approx(0.3, abs=0.04)
    assert 0.2 < contrast["low"] < 0.3 < contrast["high"] < 0.4
    assert contrast["p"] < 1e-6


def test_contrast_of_equal_models_includes_zero():
    matched = make_matched({("old", "A", 0): 1, ("new", "A", 0): 1})
    contrast = results.compute_contrast(matched, "new", "old")
    assert contrast["low"] < 0 < contrast["high"]


@pytest.mark.parametrize(
    ("reference_scales", "expected"),
    [({0: 1}, (0.19, 0.75)), ({1: 0.5, 2: 1.8}, (0, 0.75))],
    ids=["one reference seed", "paired seeds"],
)
def test_contrast_reports_the_range_over_seeds(reference_scales, expected):
    scales = {("old", "A", seed): scale for seed, scale in reference_scales.items()}
    scales |= {("new", "A", 1): 0.5, ("new", "A", 2): 0.9}
    contrast = results.compute_contrast(make_matched(scales, 20_000), "new", "old")
    assert (contrast["seed_low"], contrast["seed_high"]) == pytest.approx(expected, abs=0.04)


def test_save_scores_writes_skill_over_persistence(tmp_path):
    config = aqlib.load_study({"simulated": True}).alsabagh
    task = aqlib.make_task(aqlib.simulate(1, 30), "NO2", config)
    midpoint = (task.target + task.inputs["NO2"].shift(1)) / 2
    matched = results.join_targets([task.make_forecast_table(midpoint, "midpoint")], [task])
    results.save_scores(matched, tmp_path, "scores")
    saved = results.read_table("scores", tmp_path / "tables").set_index("model")
    assert list(saved.loc["midpoint", ["skill", "mse_skill"]]) == pytest.approx([0.5, 0.75])


def test_read_table_requires_the_file_unless_missing_ok(tmp_path):
    with pytest.raises(InputError, match="utku.csv"):
        results.read_table("utku", tmp_path)
    table = results.read_table("utku", tmp_path, missing_ok=True)
    assert table.empty and "mse_skill" in table
