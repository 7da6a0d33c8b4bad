"""Known data, written in many forms, reads back the same; damaged data never crashes."""

import gzip
import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aqlib.errors import InputError
from aqlib.reader import inspect

deterministic = settings(derandomize=True, database=None, deadline=None, max_examples=15)
FORMS = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 10_000),
        "names": st.lists(
            st.sampled_from(["NO", "São Brás", "=1+1", "007", "a;b,c"]),
            min_size=1,
            max_size=3,
            unique=True,
        ),
        "step": st.sampled_from(["1h", "30min"]),
        "long": st.booleans(),
        "date": st.sampled_from(
            ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%Y%m%d"]
        ),
        "clock": st.sampled_from(["%H:%M", "%H:%M:%S", "%I:%M %p", "%H:%M+05:30"]),
        "apart": st.booleans(),
        "ending": st.booleans(),
        "unit": st.sampled_from([("µg/m³", 1), ("mg/m3", 1000), ("ppb", 1.88046)]),
        "missing": st.sampled_from(["", "NA", "-999", "No data"]),
        "marks": st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|."]),
        "title": st.sampled_from(["", "Air quality report\nPrinted 2025-01-31\n\n"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "shuffled": st.booleans(),
        "packed": st.booleans(),
    }
)


def make_readings(form):
    random = np.random.default_rng(form["seed"])
    start = pd.Timestamp("2023-12-01") + pd.Timedelta(days=int(random.integers(400)))
    times = pd.date_range(start, start + pd.Timedelta(days=4), freq=form["step"])
    index = pd.MultiIndex.from_product([sorted(form["names"]), times], names=["station", "time"])
    values = random.uniform(-2, 1500, (len(index), 2)).round(1)
    values[random.random(values.shape) < 0.1] = np.nan
    return pd.DataFrame(values, index, ["PM2.5", "NO2"]).reset_index()


def write_export(data, form):
    unit, factor = form["unit"]
    rows = data.assign(NO2=data["NO2"] / factor)
    times = rows.pop("time") + pd.Timedelta(form["step"]) * int(form["ending"])
    date, clock = times.dt.strftime(form["date"]), times.dt.strftime(form["clock"])
    word = "End " * form["ending"]
    timestamps = (
        {"Date": date, f"{word}Time": clock}
        if form["apart"]
        else {f"{word}Time": date + " " + clock}
    )
    rows = rows.assign(**timestamps)
    if form["long"]:
        rows = rows.melt(["station", *timestamps], var_name="Pollutant")
        rows["Unit"] = rows["Pollutant"].map({"NO2": unit, "PM2.5": "ug/m3"})
    else:
        rows = rows.rename(columns={"NO2": f"NO2 ({unit})"})
    if form["shuffled"]:
        rows = rows.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=form["seed"])
    separator, decimal = form["marks"]
    text = rows.to_csv(index=False, sep=separator, decimal=decimal, na_rep=form["missing"])
    return (form["title"] + text).encode(form["encoding"])


def inspect_bytes(content):
    with tempfile.TemporaryDirectory() as directory:
        (Path(directory) / "a.csv").write_bytes(content)
        return inspect(directory)


@deterministic
@given(FORMS)
def test_known_data_reads_back(form):
    data = make_readings(form)
    content = write_export(data, form)
    frame, report = inspect_bytes(gzip.compress(content) if form["packed"] else content)
    pd.testing.assert_frame_equal(frame, data, rtol=1e-4)
    assert report.rows["read"] == report.rows["kept"] == len(data) * (1 + form["long"])


EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=4)), min_size=1, max_size=4
)


@deterministic
@given(FORMS, st.lists(st.floats(0, 1), min_size=1, max_size=2), st.sampled_from(["?", "err", ""]))
def test_corrupt_cells_lose_only_their_own_values(form, positions, replacement):
    data = make_readings(form)
    rows = [int(position * (len(data) - 1)) for position in positions]
    data.loc[rows, "PM2.5"] = 77777
    content = write_export(data, form | {"encoding": "utf-8"}).decode()
    frame, _ = inspect_bytes(re.sub("77777[.,]0", replacement, content).encode())
    pd.testing.assert_frame_equal(frame, data.replace(77777, np.nan), rtol=1e-4)


@pytest.mark.full
def test_corrupt_bytes_are_refused_by_name_or_accounted_for():
    outcomes = []

    @deterministic
    @given(FORMS, EDITS)
    def check_export(form, edits):
        content = write_export(make_readings(form), form)
        for position, length, replacement in edits:
            index = int(position**2 * len(content))
            content = content[:index] + replacement + content[index + length :]
        try:
            frame, report = inspect_bytes(content)
        except InputError as error:
            outcomes.append("refused")
            assert "a.csv" in str(error)
        else:
            outcomes.append("read")
            assert 2 * report.rows["read"] == sum(report.rows.values())
            assert "Rows" in str(report)
            assert not frame.duplicated(["station", "time"]).any()

    check_export()
    assert set(outcomes) == {"read", "refused"}
