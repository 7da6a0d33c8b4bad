import shutil

import pandas as pd
import pytest
from bulletin_helpers import END, make_bulletin, make_inputs, make_model, make_readings
from playwright.sync_api import sync_playwright

import aqlib
from aqlib.bulletin import fit_forecaster, replay_warnings
from aqlib.bulletin.page import render_page
from aqlib.constants import DAY

UNUSUAL_NAMES = [
    "<script>document.title='run'</script>",
    '"><img src=missing.png>{{ 7 * 7 }}',
    "W" * 120,
    "东四 $x$ & Süd",
]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


def make_page(hourly, standard, title="Town", **options):
    inputs = make_inputs(hourly, standard, thresholds=["PM2.5=10"])
    model = fit_forecaster(inputs, until=hourly["time"].min() + 7 * DAY)
    record = replay_warnings(model, inputs)
    bulletin = make_bulletin(model, inputs, record=record, title=title, **options)
    return render_page(bulletin), bulletin.daily


@pytest.fixture(scope="module")
def pages():
    four = aqlib.simulate(stations=4, days=16)
    names = dict(zip(four["station"].unique(), UNUSUAL_NAMES, strict=True))
    four["station"] = four["station"].map(names)
    is_recent = four["time"] > four["time"].max() - pd.Timedelta(days=4)
    four.loc[is_recent & (four["station"] == UNUSUAL_NAMES[3]), "NO2"] = 27.0
    four.loc[
        (four["time"] == four["time"].max()) & (four["station"] == UNUSUAL_NAMES[1]), "SO2"
    ] = 1985
    four = four[~is_recent | (four["station"] != UNUSUAL_NAMES[0])]
    return {
        "one": make_page(aqlib.simulate(stations=1, days=16), "china-2026"),
        "unusual": make_page(four, "us-epa", title=UNUSUAL_NAMES[1], skill=None),
    }


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def tab(browser):
    with browser.new_context(offline=True) as context:
        yield context.new_page()


@pytest.mark.parametrize("name", ["one", "unusual"])
def test_page_is_self_contained_and_fits_each_viewport(tab, pages, name):
    check_page(tab, *pages[name])


@pytest.mark.full
def test_page_of_100_stations(tab):
    hourly = aqlib.simulate(stations=100, days=8)[["station", "time", "PM2.5"]]
    check_page(tab, *make_page(hourly, "europe"))


def check_page(tab, html, days):
    requests, errors = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: errors.append(message.text))
    tab.set_content(html)
    assert not requests and not errors
    assert tab.locator("script, iframe, object, [href^=http], [src^=http]").count() == 0
    assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert sorted(tab.locator(".outlook td b").all_inner_texts()) == sorted(days["category"])
    assert not {"nan", "None", "<NA>", "nan%"} & set(tab.inner_text("body").split())
    assert tab.locator("svg:visible").count() >= 3
    for media, width in [("screen", 320), ("screen", 1280), ("print", 688)]:
        tab.emulate_media(media=media)
        tab.set_viewport_size({"width": width, "height": 740})
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        count_overflowing = (
            "cells => cells.filter(cell => cell.scrollWidth > cell.clientWidth + 1).length"
        )
        assert tab.locator("td, th").evaluate_all(count_overflowing) == 0
        assert tab.locator("h1").bounding_box()["y"] < 500
    assert 1 <= tab.pdf(format="A4").count(b"/Type /Page\n") <= 12


def test_day_headers_are_separated_at_320_px(tab, pages):
    tab.set_content(pages["one"][0])
    tab.set_viewport_size({"width": 320, "height": 740})
    measure_gaps = """row => {
        const boxes = [...row.cells].slice(1).map(cell => {
            const range = document.createRange();
            range.selectNodeContents(cell);
            return range.getBoundingClientRect();
        });
        return boxes.slice(1).map((box, index) => box.left - boxes[index].right);
    }"""
    for row in tab.locator(".outlook thead tr, #thresholds thead tr").all():
        assert min(row.evaluate(measure_gaps)) >= 10


@pytest.mark.parametrize(("width", "is_shown"), [(320, False), (1280, True)])
def test_pod_and_far_are_explained_only_beside_their_columns(tab, pages, width, is_shown):
    tab.set_content(pages["one"][0])
    tab.set_viewport_size({"width": width, "height": 740})
    assert ("POD" in tab.inner_text(".scores")) == is_shown
    assert ("POD:" in tab.inner_text("#record")) == is_shown


@pytest.mark.parametrize("is_worse", [True, False])
def test_page_says_when_warnings_did_worse_than_persistence(is_worse):
    inputs = make_inputs(make_readings({"PM2.5": 200}, day_count=14))
    model = make_model({"PM2.5": [10 if is_worse else 200]}, fitted_until=END - 6 * DAY)
    page = render_page(make_bulletin(model, inputs, record=replay_warnings(model, inputs)))
    assert ("did <b>worse than persistence</b> at 1, 2 and 3 days ahead" in page) == is_worse
    assert ("this forecast did <b>worse than persistence</b>" in page) == is_worse


def test_cells_have_the_standards_colours(tab, pages):
    tab.set_content(pages["one"][0])
    styles = "cells => cells.map(c => [c.innerText, getComputedStyle(c).backgroundColor])"
    shown = {tuple(pair) for pair in tab.locator(".outlook td b").evaluate_all(styles)}
    official = {
        ("excellent", "rgb(0, 228, 0)"),
        ("good", "rgb(255, 255, 0)"),
        ("lightly polluted", "rgb(255, 126, 0)"),
        ("moderately polluted", "rgb(255, 0, 0)"),
        ("heavily polluted", "rgb(153, 0, 76)"),
        ("severely polluted", "rgb(126, 0, 35)"),
    }
    assert shown & official
    assert {name for name, _ in shown - official} <= {"insufficient data"}


def test_names_stay_text_and_faulty_monitors_are_flagged(tab, pages):
    tab.set_content(pages["unusual"][0])
    assert sorted(tab.locator(".outlook bdi").all_inner_texts()) == sorted(UNUSUAL_NAMES)
    assert tab.title().startswith(UNUSUAL_NAMES[1])
    flags = tab.locator(".outlook .flag").all_inner_texts()
    assert any("NO2 stuck on one value" in flag for flag in flags)
    assert "stopped reporting: data 4 days old" in flags
    assert "unconfirmed SO2 reading held back" in flags
    assert f"SO2 of 1,985 µg/m³ at {UNUSUAL_NAMES[1]}" in tab.inner_text("header")
    chart_counts = [
        tab.locator("figure", has_text=f"{UNUSUAL_NAMES[3]} {name}").count()
        for name in ("NO2", "O3")
    ]
    assert chart_counts == [0, 1]


def test_simulated_and_old_data_are_labelled_before_the_headline(pages):
    before_headline = pages["one"][0].partition("<h1>")[0]
    assert "Simulated data" in before_headline and "not a current forecast" in before_headline
    assert "Simulated data" not in pages["unusual"][0]
