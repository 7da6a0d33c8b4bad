"""What only looks like one station's hourly concentrations, and what only looks like more."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import aqlib
from aqlib.errors import InputError

read = partial(aqlib.read, units={"gases": "ug/m3"})
inspect = partial(aqlib.inspect, units={"gases": "ug/m3"})
TIMES = pd.date_range("2024-03-15", periods=72, freq="h")
SERIES = pd.DataFrame({"time": TIMES, "O3": 40.0 + np.arange(72) % 11})


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (SERIES, SERIES.assign(time=TIMES + pd.Timedelta("7min"))),
        (SERIES, SERIES.assign(time=TIMES + pd.Timedelta("30min"))),
        (SERIES, SERIES.assign(time=pd.date_range("2024-03-15 00:01", periods=72, freq="10min"))),
        (SERIES[::2], SERIES[1::2].assign(O3=90)),
    ],
)
def test_interleaved_stations_are_not_merged(first, second):
    both = pd.concat([first.assign(Paikka="Brent"), second.assign(Paikka="Camden")])
    with pytest.raises(InputError, match="Brent and Camden.*station=Paikka.*`ignore`"):
        read(both)
    assert set(read(both, columns={"station": "Paikka"})["station"]) == {"Brent", "Camden"}
    assert len(read(both, ignore="Paikka")) == len(both)


def make_irregular_series(seed, size=200):
    """Make a random walk at irregular timestamps."""
    random = np.random.default_rng(seed)
    times = TIMES[0] + pd.to_timedelta(random.uniform(0, size * 3600, size).round(), unit="s")
    return pd.DataFrame({"time": times.sort_values(), "O3": 60 + random.normal(size=size).cumsum()})


@pytest.mark.parametrize("order", [["Paikka", "time"], ["time"]])
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.full
def test_irregularly_sampled_stations_are_not_merged(order, seed):
    irregular = pd.concat(
        make_irregular_series(n + 9 * seed).assign(Paikka=f"P{n}") for n in range(2 + seed)
    )
    names = np.random.default_rng(seed).choice(["P0", "P1"], 72)
    sharing_the_hours = SERIES.assign(Paikka=names, O3=SERIES["O3"] + 30 * (names == "P0"))
    for source in (irregular, sharing_the_hours):
        with pytest.raises(InputError, match="station=Paikka"):
            read(source.sort_values(order))


@pytest.mark.parametrize(("header", "names"), [("Borough", ["A", "B"]), ("Logger no", [1, 2])])
def test_consecutive_stations_under_location_header_are_refused(header, names):
    with pytest.raises(InputError, match=f"station={header}"):
        read(SERIES.assign(**{header: np.repeat(names, 36)}))
    assert len(read(SERIES.assign(**{header: names[0]}))) == 72


def test_labels_of_irregular_series_are_not_stations():
    one = make_irregular_series(0, 400)
    one["band"] = pd.qcut(one["O3"], 3, ["Good", "Fair", "Poor"])
    one["weekday"], one["shown"] = one["time"].dt.day_name(), one["time"].dt.strftime("%I %p")
    assert len(read(one)) == len(read(one[["time", "O3", "band"]].sort_values("O3")))
    overlapping = pd.concat([SERIES[:50].assign(batch="old"), SERIES[20:].assign(batch="new")])
    assert len(read(overlapping)) == 72


@pytest.mark.parametrize("step", ["5min", "h", "D"])
def test_categorical_columns_are_not_stations(step):
    random, times = np.random.default_rng(0), pd.date_range("2024-03-15", periods=400, freq=step)
    values = random.uniform(5, 90, 400)
    words = {
        "band": np.where(values > 50, "Moderate", "Good"),
        "weekday": times.day_name(),
        "sky": random.choice(["sun", "rain", "fog"], 400),
        "comment": np.where(np.arange(400) % 50, "", "daily mean checked"),
        "check": np.where(np.arange(400) % 12, "sampling", "zero"),
    }
    assert len(read(pd.DataFrame({"time": times, "O3": values, **words}))) == 400


@pytest.mark.parametrize(
    "header",
    ["O3 (DU)", "O3_DU", "O3 [furlongs]", "O3 (ppm×10)", "O3 ppb x10", "O3 (0.1 mg/m3)",
     "O3 (AQI)", "O3 AQI", "O3 (DAQI)"],
)  # fmt: skip
def test_unknown_unit_or_an_index_is_not_a_concentration(header):
    source = SERIES.rename(columns={"O3": header})
    for options in ({}, {"columns": {"O3": header}}):
        with pytest.raises(InputError, match="unit"):
            read(source, **options)
    with_units = read(source, columns={"O3": header}, units={"O3": "ug/m3"})
    assert with_units["O3"].equals(SERIES["O3"])
    frame, report = inspect(source.assign(NO2=9))
    assert "O3" not in frame and header in report.facts["Ignored"]


@pytest.mark.parametrize(
    "text",
    [
        "time,parameter,value,unit\n{},O3,40,ppm×10",
        "time,parameter,value (DU)\n{},O3,40",
        "time,O3 (%)\n{},40",
        "Hourly AQI\ntime,O3\n{},40",
        "Hourly O3\ntime,Leeds (AQI),York (AQI)\n{},40,50",
    ],
)
def test_unknown_unit_outside_header_is_refused(tmp_path, text):
    (tmp_path / "a.csv").write_text(text.format(TIMES[1]), "utf-8")
    with pytest.raises(InputError, match="`units`"):
        aqlib.read(tmp_path / "a.csv")


def test_brackets_may_hold_stations_or_conditions():
    source = pd.DataFrame({"time": TIMES, "O3 (Leeds)": 40, "O3 (York)": 50})
    assert set(read(source)["station"]) == {"Leeds", "York"}
    for header in ("O3 (µg/m³ at 20°C)", "Ozone (O3)", "O3 (Âµg/mÂ³)", "Site 10 O3 (ug/m3)"):
        assert read(SERIES.rename(columns={"O3": header}))["O3"].equals(SERIES["O3"])


@pytest.mark.parametrize(
    ("header", "hourly", "running"),
    [
        ("Art der Auswertung", "Ein-Stunden-Mittelwert (1SMW)", "Acht-Stunden-Mittelwert (8SMW)"),
        ("Auswertung", "Ein-Stunden-Mittelwert", "stündlich gleitendes Tagesmittel (1TMWGL)"),
        ("Statistic", "Hourly mean", "Running 24-hour mean"),
        ("Basis", "1h", "8h"),
    ],
)
def test_running_means_in_long_form(header, hourly, running):
    long = pd.DataFrame({"time": TIMES, "parameter": "O3", "value": 7, header: running})
    with pytest.raises(InputError, match="only running means"):
        read(long)
    frame, report = inspect(pd.concat([long, long.assign(value=40, **{header: hourly})]))
    assert (set(frame["O3"]), report.rows["mean over more than an hour"]) == ({40}, 72)


@pytest.mark.parametrize(
    ("text", "kind"), [('[{"time":"2024-03-15","o3":3}]', "JSON"), ("<html>404</html>", "web page")]
)
def test_json_and_html_errors_name_format(tmp_path, text, kind):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=f"a.csv is .*{kind}"):
        read(tmp_path / "a.csv")


def test_non_data_files_are_skipped_and_reported(tmp_path):
    beside = {
        "README.txt": "Downloaded 2024-04-01\nO3 data, hourly",
        "about.txt": "Our network\nDownloaded on 2024-04-01, by hand\n",
        "stations.csv": "site,lat,lon,start date\nLeeds,1,2,2001-01-01\nYork,1,2,2001-01-01\n",
        "measured.csv": "site,O3,NO2\nLeeds,yes,no\n",
        "failed.csv": "<!DOCTYPE html>\n<p>Try later</p>\n",
    }
    for name, text in beside.items():
        (tmp_path / name).write_text(text)
    SERIES.to_csv(tmp_path / "leeds.csv", index=False)
    frame, report = inspect(tmp_path)
    assert len(frame) == 72
    assert all(
        name in " ".join(report.facts["Ignored"] + report.facts["Columns"]) for name in beside
    )
    SERIES.assign(site="York").rename(columns={"O3": "dust"}).to_csv(tmp_path / "york.csv")
    with pytest.raises(InputError, match="york.csv.*no pollutant"):
        read(tmp_path)


def test_every_export_in_directory_is_read(tmp_path):
    SERIES.to_csv(tmp_path / "ReadMeter.csv", index=False)
    SERIES.to_excel(tmp_path / "macros.xlsm", index=False)
    assert set(read(tmp_path)["station"]) == {"ReadMeter", "macros"}


def test_names_and_dates_on_the_first_row_of_each_block():
    levels = [["A", "B"], ["2024-03-15", "2024-03-16"], ["06:00", "07:00", "08:00"]]
    full = pd.MultiIndex.from_product(levels, names=["Site", "Date", "Time"]).to_frame(index=False)
    full["O3"] = range(12)
    pivot = full.mask(full == full.shift(), "")
    pd.testing.assert_frame_equal(read(pivot), read(full))
    for unsafe in (pivot[::-1], full.assign(Site=["A", "A", *[""] * 9, "B"])):
        with pytest.raises(InputError):
            read(unsafe)


@pytest.mark.parametrize("name", ["Time", "Date", "\ufefftime"])
def test_stacked_table_is_read_by_its_own_header(tmp_path, name):
    first, second = SERIES[:36].assign(NO2=9), SERIES[36:].assign(NO2=9)[["time", "NO2", "O3"]]
    text = first.to_csv(index=False) + second.rename(columns={"time": name}).to_csv(index=False)
    (tmp_path / "a.csv").write_text(text, "utf-8")
    frame = read(tmp_path / "a.csv")
    assert frame["O3"].equals(SERIES["O3"]) and set(frame["NO2"]) == {9}
