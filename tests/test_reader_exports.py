"""Real exports and the study's data, against values worked out without the reader."""

import os
from pathlib import Path

import pandas as pd
import pytest

import aqlib
from aqlib.errors import InputError
from aqlib.reader import inspect

DATA = Path(os.environ.get("AQ_DATA", Path(__file__).parents[2] / "shared" / "data"))
EXPORTS = DATA.parent / "exports"
pytestmark = pytest.mark.skipif(not EXPORTS.is_dir(), reason="the real exports are not here")
EXPECTED = pd.read_csv(EXPORTS / "expected.csv").itertuples() if EXPORTS.is_dir() else []


@pytest.mark.full
@pytest.mark.parametrize("expected", list(EXPECTED), ids=lambda row: f"{row.file}-{row.pollutant}")
def test_export_matches_expected_values(expected):
    frame, report = inspect(EXPORTS / expected.file, raw=True)
    values = frame.set_index("time")[expected.pollutant]
    assert values.count() == expected.valid
    assert values.mean() == pytest.approx(expected.mean, rel=0.001)
    if pd.notna(expected.first_valid):
        assert values.first_valid_index() == pd.Timestamp(expected.first_valid)
        assert values.idxmax() == pd.Timestamp(expected.time_of_max)
    for counts in (report.rows, *report.values.values()):
        assert 2 * counts["read"] == sum(counts.values())


def test_empty_and_daily_exports_are_refused():
    with pytest.raises(InputError, match="eea-empty.parquet.*no rows"):
        aqlib.read(EXPORTS / "eea-empty.parquet")
    with pytest.raises(InputError, match="DEBE065.*daily"):
        aqlib.hourly(aqlib.read(EXPORTS / "eea-berlin-daily.parquet"))


@pytest.mark.full
def test_drag_filled_dates_match_original_file():
    dragged, whole = aqlib.read(EXPORTS / "india-dragged-dates.csv"), aqlib.read(DATA / "india")
    assert dragged.iloc[:, 1:].equals(whole.iloc[:399, 1:])


@pytest.mark.parametrize(
    ("name", "rows", "mean"),
    [
        pytest.param("india", 36_192, 49.31, marks=pytest.mark.full),
        ("milan", 1_398, 12.669),
        pytest.param("bochum", 164_713, 7.432, marks=pytest.mark.full),
    ],
)
def test_single_station_dataset_matches_check_values(name, rows, mean):
    frame = aqlib.read(DATA / name)
    assert (len(frame), frame["station"].nunique()) == (rows, 1)
    assert frame["PM2.5"].mean() == pytest.approx(mean, abs=0.005)


@pytest.mark.full
def test_corrected_purpleair_warning_days():
    frame = aqlib.read(EXPORTS / "purpleair-hourly.csv")
    days = frame.set_index("time")["PM2.5"].resample("D").agg(["mean", "count"])
    assert ((days["mean"] >= 35.5) & (days["count"] >= 18)).sum() == pytest.approx(118, abs=1)


@pytest.mark.full
def test_london_and_new_york_directories():
    assert aqlib.read(DATA / "london").value_counts("station").tolist() == [17_520] * 5
    frame, report = inspect(DATA / "nyc")
    assert (frame["PM2.5"].count(), len(report.metadata.coordinates)) == (203_955, 14)
    assert frame["temperature"].notna().mean() > 0.99


@pytest.mark.full
def test_beijing_matches_check_values():
    frame, report = inspect(DATA / "beijing")
    assert set(report.metadata.gas_references["Dongsi"].values()) == {"china"}
    assert frame.value_counts("station").tolist() == [35_064] * 12
    assert frame[["PM2.5", "CO"]].isna().sum().tolist() == [8_739, 20_701]
    assert frame["wind_direction"].nunique() == 16
