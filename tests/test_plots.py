"""Colours, fonts and display tables."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager, rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from aqlib.plots import (
    MAX_STATION_COUNT,
    format_standings,
    format_table,
    plot_heat_map,
    select_stations,
    style,
)
from aqlib.plots.fonts import add_fallback_fonts
from aqlib.results import RESERVED_MODEL_NAMES

# Machado, Oliveira and Fernandes (2009), on linear RGB.
VISION = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
}
TO_XYZ = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]


def convert_to_cielab(colours, vision):
    rgb = to_rgba_array(colours)[:, :3]
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    xyz = (linear @ np.transpose(vision)).clip(0, 1) @ np.transpose(TO_XYZ) / [0.9505, 1, 1.089]
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    return np.c_[116 * y - 16, 500 * (x - y), 200 * (y - z)]


@pytest.mark.parametrize("vision", VISION)
@pytest.mark.parametrize("colour", style.OTHER_COLOURS)
def test_user_model_colours_are_distinct_from_the_others(colour, vision):
    others = [
        style.get_colour(model) for model in (*RESERVED_MODEL_NAMES, "forecaster", "observed")
    ]
    others += [other for other in style.OTHER_COLOURS if other != colour]
    distances = convert_to_cielab(others, VISION[vision]) - convert_to_cielab(
        [colour], VISION[vision]
    )
    assert np.linalg.norm(distances, axis=1).min() > 20


def test_models_in_one_figure_get_different_colours():
    colliding = [
        f"mine_{n}"
        for n in range(50)
        if style.get_colour(f"mine_{n}") == style.get_colour("mine_0")
    ]
    palette = style.make_palette([*colliding[:3], "mlp", "ann", "dnn", "dnn"])
    assert len(set(palette.values())) == len(palette) == 6
    assert (palette["ann"], palette["dnn"]) == (style.get_colour("ann"), style.get_colour("dnn"))


@pytest.mark.parametrize("count", [1, MAX_STATION_COUNT, MAX_STATION_COUNT + 1, 1000])
def test_select_stations_includes_first_and_last(count):
    selected = select_stations(pd.RangeIndex(count))
    assert selected.nunique() == len(selected) == min(count, MAX_STATION_COUNT)
    assert (selected[0], selected[-1]) == (0, count - 1)


def test_standings_count_only_significant_results():
    fits = pd.DataFrame(
        {
            "mse_skill": [0.2, 0.1, -0.3],
            "mse_skill_p": [1e-6, 0.5, 1e-6],
            "skill": [-0.1, -0.2, -0.3],
            "skill_p": [1e-6, 1e-6, 0.5],
        }
    ).assign(model="dnn", encoding="encoded")
    assert list(format_standings(fits).loc["DNN encoded"]) == [3, 10, 1, 1, -20, 0, 2]


def test_format_table_uses_display_names_and_replaces_nan():
    scores = pd.DataFrame({"model": ["dnn"], "n": [7], "csi": [np.nan], "brier_skill": [-0.001]})
    table = format_table(scores.set_index("model"), 2)
    assert table.to_dict("index") == {"DNN": {"n": 7, "CSI": "–", "Brier skill": "0.00"}}


def draw_bars(ax, name):
    ax.barh([name], [1])


def draw_heat_map(ax, name):
    plot_heat_map(ax, pd.DataFrame([[1.0]], index=[name]))


def collect_glyph_warnings(draw, name, use_fallback=True):
    with rc_context({"font.family": "DejaVu Sans"}), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = Figure()
        FigureCanvasAgg(figure)
        draw(figure.subplots(), name)
        if use_fallback:
            add_fallback_fonts(figure)
        figure.savefig(io.BytesIO(), format="png")
    return [warning for warning in caught if "missing from font" in str(warning.message)]


@pytest.mark.parametrize("draw", [draw_bars, draw_heat_map])
def test_installed_font_supplies_missing_glyph(draw):
    name = "Station \N{CIRCLED LATIN CAPITAL LETTER A}"  # in STIX, which Matplotlib ships
    assert collect_glyph_warnings(draw_bars, name, use_fallback=False)
    assert not collect_glyph_warnings(draw, name)


@pytest.mark.parametrize("draw", [draw_bars, draw_heat_map])
def test_glyph_without_a_font_still_warns(draw, monkeypatch):
    monkeypatch.setattr(font_manager, "get_font_names", lambda: ["DejaVu Sans"])
    assert collect_glyph_warnings(draw, "東四")


def test_set_style_does_not_suppress_warnings():
    with rc_context(), warnings.catch_warnings():
        filters = list(warnings.filters)
        style.set_style()
        assert warnings.filters == filters
