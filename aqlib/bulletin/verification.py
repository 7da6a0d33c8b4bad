"""Scores of a track record, and the decision on which days ahead to issue."""

import numpy as np
import pandas as pd

from aqlib.backtest.regional_model import Model
from aqlib.bulletin import warning_scores
from aqlib.bulletin.inputs import Inputs
from aqlib.bulletin.replay import INDEX_MEASURE
from aqlib.bulletin.rules import Rules
from aqlib.bulletin.sampling import find_days_with_weather
from aqlib.index import IndexThreshold, Threshold
from aqlib.significance import compute_gain

SKILFUL, UNCLEAR, NO_SKILL, TOO_FEW_CASES = "skilful", "unclear", "no skill", "too few cases"
SCORE_COLUMNS = [
    *("threshold", "day_ahead", "model", "n", "hits", "misses", "false_alarms"),
    *("pod", "far", "csi", "brier_skill", "csi_always"),
]


def assess_skill(record: pd.DataFrame, inputs: Inputs, model: Model | None = None) -> pd.DataFrame:
    """Judge each day ahead against the season's base rate, and decide which to issue.

    The score is the ranked probability skill of the category: the Brier score, summed over the
    boundaries between classes. It can be computed also where the warning class is never, or
    always, reached.

    Parameters
    ----------
    record
        A track record.
    inputs
        From `prepare_inputs`.
    model
        The forecaster that makes today's forecast. If it is given, cases replayed with a weather
        forecast count only for the days that have one today. Without it, the result covers the
        record's days ahead.

    Returns
    -------
    pandas.DataFrame
        For each `day_ahead`: `day_count`, `skill` with its 95 % interval (`low`, `high`), the
        `verdict`, and `is_issued`. Tomorrow is issued unless its verdict is `no skill`. A later
        day is issued if it is `skilful` and the day before is issued.
    """
    last_day_ahead = (inputs.dates[-1] - inputs.origin.normalize()).days
    if not model and len(record):
        last_day_ahead = record["day_ahead"].max()
    days_ahead = np.arange(1, last_day_ahead + 1)
    has_weather = np.ones(len(days_ahead), bool)
    if model:
        origins = pd.DatetimeIndex([inputs.origin])
        [has_weather] = find_days_with_weather(
            model, inputs.current_weather_forecasts, origins, days_ahead
        )
    record = select_standard(record[record["measure"] == INDEX_MEASURE], inputs)
    rows = []
    for day_ahead, is_covered in zip(days_ahead, has_weather, strict=True):
        cases = record[(record["day_ahead"] == day_ahead) & (is_covered | ~record["used_weather"])]
        rows.append({"day_ahead": day_ahead} | _judge_cases(cases, inputs))
    skill = pd.DataFrame(rows)
    verdicts = skill["verdict"]
    is_supported = (verdicts == SKILFUL) | (skill["day_ahead"] == 1) & (verdicts != NO_SKILL)
    return skill.assign(is_issued=is_supported.cummin())


def score_warnings(record: pd.DataFrame, inputs: Inputs) -> pd.DataFrame:
    """Score the forecaster's and persistence's warnings for each threshold and day ahead.

    Parameters
    ----------
    record
        A track record.
    inputs
        From `prepare_inputs`.

    Returns
    -------
    pandas.DataFrame
        For each `threshold`, `day_ahead` and `model`: `n` station-days, `hits`, `misses`,
        `false_alarms`, `pod`, `far`, `csi`, `brier_skill` against the season's base rate (NaN
        with too few cases), and `csi_always`, the CSI of warning every day.
    """
    record, rules, rows = select_standard(record, inputs), inputs.rules, []
    for threshold in inputs.warning_thresholds:
        for day_ahead, cases in record[record["threshold"] == threshold.name].groupby("day_ahead"):
            # Persistence gives no chances, so it gets the best ones for its yes and its no.
            calibrated = cases.groupby("persisted")["happened"].transform("mean")
            for model, is_warned, chances in [
                ("forecaster", cases["probability"] >= rules.warning_level, cases["probability"]),
                ("persistence", cases["persisted"], calibrated),
            ]:
                rows.append(
                    {"threshold": str(threshold), "day_ahead": day_ahead, "model": model}
                    | {"n": len(cases), "csi_always": cases["happened"].mean()}
                    | warning_scores.compute_contingency(is_warned, cases["happened"])
                    | {"brier_skill": _compute_brier_skill(chances, cases, rules)}
                )
    return pd.DataFrame(rows, columns=SCORE_COLUMNS)


def score_fairmode(record: pd.DataFrame) -> pd.DataFrame:
    """Compute FAIRMODE's forecast objective for the next day, and the plain ratio of errors.

    Parameters
    ----------
    record
        A track record.

    Returns
    -------
    pandas.DataFrame
        For each `pollutant`: the number of `stations`; the 90th percentiles over stations,
        `mqi_90` and `ratio_90`; and the stations that pass each, `mqi_met` and `beat_persistence`.
    """
    cases = record[record["day_ahead"] == 1].dropna(subset="last_day")
    cases = cases.drop_duplicates(["station", "origin", "measure"])
    rows = []
    for pollutant, (average, _) in warning_scores.FAIRMODE_THRESHOLDS.items():
        stations = pd.DataFrame(
            warning_scores.compute_forecast_objective(
                pollutant, group["forecast"], group["observed"], group["last_day"]
            )
            for _, group in cases[cases["measure"] == f"{pollutant}_{average}"].groupby("station")
        ).dropna()
        if len(stations):
            mqi, ratio = stations["mqi"], stations["ratio"]
            rows.append(
                (pollutant, len(stations))
                + (warning_scores.compute_90th_percentile(mqi), (mqi <= 1).sum())
                + (warning_scores.compute_90th_percentile(ratio), (ratio < 1).sum())
            )
    columns = ["pollutant", "stations", "mqi_90", "mqi_met", "ratio_90", "beat_persistence"]
    return pd.DataFrame(rows, columns=columns)


def find_most_exceeded(record: pd.DataFrame, inputs: Inputs) -> Threshold | IndexThreshold | None:
    """Find the pollutant's warning threshold that was exceeded most often.

    Parameters
    ----------
    record
        A track record.
    inputs
        From `prepare_inputs`.

    Returns
    -------
    Threshold or None
        None if no threshold was exceeded.
    """
    cases = select_standard(record, inputs).query("day_ahead == 1")
    totals = cases.groupby("threshold")["happened"].sum()
    counts = {item: totals.get(item.name, 0) for item in inputs.thresholds if item.warns}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def select_standard(record: pd.DataFrame, inputs: Inputs) -> pd.DataFrame:
    """Select the rows of `record` that were replayed under today's standard."""
    return record[record["standard"] == inputs.standard.name]


def _judge_cases(cases: pd.DataFrame, inputs: Inputs) -> dict[str, object]:
    rules = inputs.rules
    result: dict[str, object] = {"day_count": cases["origin"].nunique()}
    if not any(_has_enough_cases(group, rules) for _, group in cases.groupby("threshold")):
        return result | dict.fromkeys(["skill", "low", "high"], np.nan) | {"verdict": TOO_FEW_CASES}
    # Stations share their weather, so each day is one sample.
    losses, reference_losses = (
        ((chances - cases["happened"]) ** 2).groupby(cases["origin"]).sum()
        for chances in (cases["probability"], _choose_base_rate(cases))
    )
    gain = compute_gain(losses, reference_losses)
    warning_cases = cases[cases["threshold"] == inputs.index_threshold.name]
    has_bad_warnings = _compute_brier_skill(warning_cases["probability"], warning_cases, rules) <= 0
    if gain["gain"] >= rules.min_skill and gain["low"] > 0 and not has_bad_warnings:
        verdict = SKILFUL
    else:
        verdict = UNCLEAR if gain["high"] >= rules.min_skill else NO_SKILL
    interval = {"skill": gain["gain"], "low": gain["low"], "high": gain["high"]}
    return result | interval | {"verdict": verdict}


def _compute_brier_skill(chances: pd.Series, cases: pd.DataFrame, rules: Rules) -> float:
    if not _has_enough_cases(cases, rules):
        return np.nan
    return warning_scores.compute_brier_skill(chances, cases["happened"], _choose_base_rate(cases))


def _has_enough_cases(cases: pd.DataFrame, rules: Rules) -> bool:
    day_counts = cases.groupby("happened")["origin"].nunique().reindex([0, 1], fill_value=0)
    is_long_enough = cases["origin"].nunique() >= rules.min_record_days
    return bool(is_long_enough and day_counts.min() >= rules.min_case_days)


def _choose_base_rate(cases: pd.DataFrame) -> pd.Series:
    """Choose the season's rate or each station's rate in the record, whichever scores better.

    A season's rate from a short history is noisy, and would overstate the forecaster's skill.
    """
    record_rate = cases.groupby(["station", "threshold"])["happened"].transform("mean")
    candidates = [cases["base_rate"].fillna(record_rate), record_rate]
    return min(candidates, key=lambda rate: ((rate - cases["happened"]) ** 2).sum())
