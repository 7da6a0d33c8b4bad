"""Gas factors and reference temperatures."""

import numpy as np
import pandas as pd
import pytest

from aqlib.errors import InputError
from aqlib.gases import load_gas_table

GASES = load_gas_table()


@pytest.mark.parametrize(
    ("gas", "reference", "expected"),
    [
        ("NO2", "us", 1.88),
        ("SO2", "us", 2.62),
        ("CO", "us", 1.145),
        ("O3", "us", 1.96),
        ("NO2", "eu", 1.9125),
        ("O3", "eu", 1.9957),
    ],
)
def test_factors_match_published_values(gas, reference, expected):
    assert GASES.compute_factor(gas, "ppb", reference) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("gas", GASES.molar_masses)
@pytest.mark.parametrize("reference", GASES.references)
@pytest.mark.parametrize(("unit", "divisor"), [("ppb", 1), ("ppm", 10), ("ppm", 1000)])
def test_round_trip_is_exact(gas, reference, unit, divisor):
    values, time = np.arange(2100) / divisor, "2016-01-01"
    mass = GASES.convert_reference(
        GASES.convert_to_mass(values, gas, unit, reference, time), reference, "us", time
    )
    assert (GASES.convert_to_mixing_ratio(mass, gas, unit, "us") == values).all()


def test_china_reference_changes_in_september_2018():
    values = pd.Series(160.0, pd.to_datetime(["2018-08-31 23:00", "2018-09-01 00:00"]))
    restated = GASES.convert_reference(values, "china", "us", values.index)
    assert restated.tolist() == [pytest.approx(160 * 273.15 / 298.15), 160]
    assert GASES.convert_reference(values, "china", "china", values.index).equals(values)


def test_unknown_reference_is_refused():
    with pytest.raises(InputError, match="us, eu, china; got 'mars'"):
        GASES.convert_reference(1, "mars", "us")
