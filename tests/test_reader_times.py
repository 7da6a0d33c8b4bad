"""Timestamps, zones and clock changes."""

import pandas as pd
import pytest

import aqlib
from aqlib.errors import InputError
from aqlib.reader import inspect


@pytest.fixture
def read_times(tmp_path):
    """Read timestamps with readings 1, 2, 3... and give the frame indexed by reading."""

    def read_times(timestamps, header="time", **options):
        rows = [f"{stamp};{number}" for number, stamp in enumerate(timestamps, 1)]
        (tmp_path / "a.csv").write_text("\n".join([f"{header};PM10", *rows, ""]), "utf-8")
        return aqlib.read(tmp_path / "a.csv", **options).set_index("PM10").sort_index()

    return read_times


def make_hours(start, count):
    return pd.date_range(start, periods=count, freq="h")


def format_times(frame):
    return frame["time"].dt.strftime("%d %H:%M").tolist()


@pytest.mark.parametrize(
    ("header", "stamp"),
    [
        ("time", "2024-03-15T13:00:00.000"),
        ("time", "3/15/24 1:00 PM"),
        ("time", "15/03/2024 01:00:00 p. m."),
        ("time", "Fri, 15 Mar 2024 13:00:00"),
        ("time", "March 15th, 2024 1pm"),
        ("time", "Fri Mar 15 13:00:00 2024"),
        ("time", "15-Mar-24 13:00"),
        ("time", "15MAR2024:13:00:00"),
        ("time", "15 de marzo de 2024 13:00"),
        ("time", "15. März 2024 13:00 Uhr"),
        ("time", "15/03/2024 13h00"),
        ("time", "2024年3月15日 13時"),
        ("time", "2024/3/15 下午 01:00:00"),
        ("time", "202403151300"),
        ("time", "20240315T130000Z"),
        ("time", "1710507600"),
        ("time", "1710507600000"),
        ("time", "45366.54167"),
        ("time", "2024-03-15 13:00 - 14:00"),
        ("Date;Time", "2024-03-15;13:00-14:00"),
        ("Date;Time", "20240315;1300"),
        ("Date;Time", "15/03/2024;13.00.00"),
        ("Date;Time", "2024-03-15 00:00:00;1899-12-30 13:00:00"),
        ("Date;Time;AM/PM", "2024-03-15;1:00;PM"),
        ("Fecha;Hora", "15/03/2024;13"),
        ("Date;Start time;End time", "2024-03-15;13:00;14:00"),
        ("Date;Hour ending", "2024-03-15;14"),
        ("Year;Month;Day;Hour;Minute", "2024;3;15;13;0"),
        ("Year;Month;Day;Hour", "2024;Mar;15;13"),
    ],
)
def test_timestamp_notations_are_parsed(read_times, header, stamp):
    options = {"date_order": "dmy"} if stamp.startswith("15-Mar-24") else {}
    assert read_times([stamp], header, **options)["time"].tolist() == [
        pd.Timestamp("2024-03-15 13:00")
    ]


def test_midnight_and_noon_on_a_twelve_hour_clock(read_times):
    assert format_times(read_times(["2024-03-15 12:00 AM", "2024-03-15 12:00 PM"])) == [
        "15 00:00",
        "15 12:00",
    ]


def test_day_above_12_determines_date_order(read_times):
    assert read_times(["02/01/2024 01:00", "02/13/2024 01:00"])["time"].dt.month.tolist() == [2, 2]


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%d/%m/%y %H:%M"])
def test_consecutive_days_determine_date_order(read_times, form):
    times = make_hours("2024-02-01", 100)
    assert read_times(times.strftime(form))["time"].tolist() == times.tolist()


def test_ambiguous_date_order_is_refused(read_times):
    with pytest.raises(InputError, match="a.csv.*01/02/2024.*date_order"):
        read_times(["01/02/2024 01:00"])
    assert read_times(["01/02/2024 01:00"], date_order="mdy")["time"].dt.month.tolist() == [1]


def test_dates_half_swapped_by_a_spreadsheet_are_refused(read_times):
    times = make_hours("2024-03-08", 240)
    timestamps = [f"{t:%Y-%d-%m %H:%M}" if t.day <= 12 else f"{t:%d/%m/%Y %H:%M}" for t in times]
    with pytest.raises(InputError, match="swapped"):
        read_times(timestamps)


def test_date_parts_override_contradictory_timestamp(tmp_path):
    rows = "".join(f"{13 + n}-11-2017,2017,11,7,{n},5\n" for n in range(5))
    (tmp_path / "a.csv").write_text("Timestamp,Year,Month,Day,Hour,PM2.5\n" + rows)
    frame, report = inspect(tmp_path / "a.csv")
    assert frame["time"].tolist() == make_hours("2017-11-07", 5).tolist()
    assert "Timestamp contradicts" in str(report)


@pytest.mark.parametrize("last", ["24:00", "00:00"])
def test_hour_ending_timestamps_keep_their_date(read_times, last):
    timestamps = [f"2024-03-15;{hour:02}:00" for hour in range(1, 24)] + [f"2024-03-15;{last}"]
    assert (
        read_times(timestamps, "Date;Time")["time"].tolist()
        == make_hours("2024-03-15", 24).tolist()
    )


def test_end_timestamps_shift_by_sampling_interval(read_times):
    quarters = ["2024-03-15 00:15", "2024-03-15 00:30"]
    assert format_times(read_times(quarters, stamp="end")) == ["15 00:00", "15 00:15"]
    inclusive = ["2024-03-15 00:59", "2024-03-15 01:59"]
    assert format_times(read_times(inclusive, stamp="end")) == ["15 00:00", "15 01:00"]


def test_half_hour_offsets(read_times):
    frame = read_times(["2024-03-15T00:00+05:30"])
    assert (format_times(frame), frame.attrs["utc_offset"]) == (["15 00:00"], 5.5)
    assert format_times(read_times(["2024-03-14T18:30Z"], timezone="Asia/Kolkata")) == ["15 00:00"]
    assert read_times(["2024-03-15 00:00"], "Time (UTC+05:30)").attrs["utc_offset"] == 5.5


def test_utc_only_until_timezone_is_given(read_times):
    frame = read_times(["2024-07-15 12:00"], "Time (UTC)")
    assert (format_times(frame), frame.attrs["utc_only"]) == (["15 12:00"], True)
    frame = read_times(["2024-07-15 12:00"], "Time (UTC)", timezone="America/New_York")
    assert (format_times(frame), frame.attrs["utc_only"]) == (["15 07:00"], False)


@pytest.mark.parametrize(
    "zone",
    ["Europe/Madrid", pytest.param("America/Denver", marks=pytest.mark.full), "Australia/Sydney"],
)
@pytest.mark.parametrize("zone_source", ["offsets", "option", "nothing"])
@pytest.mark.parametrize("step", [1, pytest.param(-1, marks=pytest.mark.full)])
def test_days_of_23_and_25_hours(read_times, zone, zone_source, step):
    standard = make_hours("2024-03-01", 24 * 260)[::step]
    offset = {"Europe/Madrid": 1, "America/Denver": -7, "Australia/Sydney": 10}[zone]
    local = (standard - pd.Timedelta(hours=offset)).tz_localize("UTC").tz_convert(zone)
    timestamps = (
        local.astype(str) if zone_source == "offsets" else local.tz_localize(None).astype(str)
    )
    frame = read_times(timestamps, timezone=zone if zone_source == "option" else None)
    assert frame["time"].tolist() == standard.tolist()


def test_standard_time_is_not_mistaken_for_a_local_clock(read_times):
    standard = make_hours("2024-03-29", 96)
    assert read_times(standard, timezone="Europe/Rome")["time"].tolist() == standard.tolist()
    with pytest.raises(InputError, match="does not exist"):
        read_times(standard, timezone="Europe/Rome", clock="local")
    assert format_times(
        read_times(["2024-07-15 12:00"], timezone="Europe/Rome", clock="local")
    ) == ["15 11:00"]


def test_gap_or_overlap_does_not_imply_daylight_saving(read_times):
    outage = make_hours("2024-03-29", 96).delete(slice(45, 51))
    assert read_times(outage, timezone="Europe/Rome")["time"].tolist() == outage.tolist()
    autumn = make_hours("2024-10-25", 96)
    twice = read_times([*autumn, *autumn[40:60]], timezone="Europe/Rome", duplicates="first")
    assert twice["time"].tolist() == autumn.tolist()


def test_skipped_spring_hour_implies_daylight_saving(read_times):
    frame = read_times(make_hours("2024-03-31", 5).delete(2), timezone="Europe/Rome")
    assert frame["time"].tolist() == make_hours("2024-03-31", 4).tolist()


def test_skipped_hour_in_embassy_file_is_restored(read_times):
    timestamps = [f"3/8/2015 {hour}:00;Valid" for hour in (1, 3, 3, 4)]
    frame = read_times(timestamps, "Date (LST);QC Name", layout="stateair")
    assert frame["time"].tolist() == make_hours("2015-03-08 01:00", 4).tolist()


@pytest.mark.parametrize("stray", ["1970-01-01 00:00", "2116-03-15 00:00", "2024-09-01 00:00"])
def test_outlying_timestamp_is_dropped(read_times, stray):
    times = make_hours("2024-03-15", 48)
    assert read_times([*times, stray])["time"].tolist() == times.tolist()


def test_readings_after_long_gap_are_kept(read_times):
    assert len(read_times([*make_hours("2020-01-01", 2000), *make_hours("2022-01-01", 48)])) == 2048


def test_span_limit_is_enforced(read_times):
    with pytest.raises(InputError, match="2024 to 2116.*limit"):
        read_times([*make_hours("2024-03-15", 48), "2116-03-15 00:00"], keep_strays=True)


def test_unparseable_timestamps_error_names_row(read_times):
    with pytest.raises(InputError, match="a.csv, row 3: 'soon'"):
        read_times(["2024-03-15 01:00", *["soon"] * 5, "2024-03-15 09:00"])


def test_time_format_option(read_times):
    assert format_times(read_times(["075|2024|13"], time_format="%j|%Y|%H")) == ["15 13:00"]


def test_rounding_error_before_midnight_is_not_hour_ending(read_times):
    frame = read_times(make_hours("2024-03-15 23:00", 3) - pd.Timedelta("5ms"))
    assert format_times(frame) == ["15 23:00", "16 00:00", "16 01:00"]


@pytest.mark.parametrize(("hours", "quarters"), [(200, 60), (30, 400)])
def test_end_timestamps_follow_change_of_sampling_interval(hours, quarters):
    lengths = pd.to_timedelta([60] * hours + [15] * quarters, unit="min").to_series()
    ends = pd.Timestamp("2024-01-15") + lengths.cumsum()
    frame = aqlib.read(pd.DataFrame({"End time": ends.to_numpy(), "PM10": 5}))
    assert frame["time"].tolist() == (ends - lengths).tolist()
