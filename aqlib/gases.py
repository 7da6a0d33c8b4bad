"""Conversion of gases between ppb or ppm and µg/m³, and between reference temperatures."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from aqlib.errors import InputError
from aqlib.param_files import load_param_file

PPB_PER_UNIT = {"ppb": 1, "ppm": 1000}
# The reference at which the reader converts ppb and ppm, unless the file's layout has its own.
DEFAULT_REFERENCE = "us"
ZERO_CELSIUS = 273.15
LITRES_PER_MOLE_KELVIN = 8.314462618 / 101.325  # an ideal gas at 1013.25 hPa
# Far below any instrument's resolution and far above floating-point error, so that a value on
# an index breakpoint is still on it after a round trip.
DECIMAL_COUNT = 9


@dataclass(frozen=True)
class GasTable:
    """Molar masses and reference temperatures, as in `params/gases.yml`.

    `values` is a number, an array or a Series. `times` is one timestamp or one for each value;
    it matters only for a reference that has changed, and None means today's temperature.

    Examples
    --------
    >>> gases = load_gas_table()
    >>> mass = gases.convert_to_mass(76, "SO2", "ppb", "us")
    >>> print(round(mass, 1), gases.convert_to_mixing_ratio(mass, "SO2", "ppb", "us"))
    199.0 76.0
    >>> print(gases.convert_reference(100, "china", "us", times="2016-07-01").round(1))
    91.6
    """

    molar_masses: dict[str, float]
    references: dict[str, dict[str, Any]]

    def get_kelvin(self, reference: str, times: Any = None) -> Any:
        """Get the temperature of `reference`, in K, at each of `times`."""
        if reference not in self.references:
            raise InputError(
                f"The gas reference must be one of {', '.join(self.references)}; got {reference!r}."
            )
        entry = self.references[reference]
        celsius = entry["celsius"]
        if times is not None:
            for date, earlier in sorted(entry.get("before", {}).items(), reverse=True):
                is_earlier = np.asarray(times, "M8[us]") < np.datetime64(date)
                celsius = np.where(is_earlier, earlier, celsius)
        return celsius + ZERO_CELSIUS

    def compute_factor(self, gas: str, unit: str, reference: str, times: Any = None) -> Any:
        """Compute the µg/m³ of `gas` in one `unit`, which is `ppb` or `ppm`."""
        molar_volume = LITRES_PER_MOLE_KELVIN * self.get_kelvin(reference, times)
        return PPB_PER_UNIT[unit] * self.molar_masses[gas] / molar_volume

    def convert_to_mass(
        self, values: Any, gas: str, unit: str, reference: str, times: Any = None
    ) -> Any:
        """Convert `values` in `unit` to µg/m³ at `reference`."""
        return values * self.compute_factor(gas, unit, reference, times)

    def convert_to_mixing_ratio(
        self, values: Any, gas: str, unit: str, reference: str, times: Any = None
    ) -> Any:
        """Convert `values` in µg/m³ at `reference` to `unit`: the inverse of `convert_to_mass`."""
        return np.round(values / self.compute_factor(gas, unit, reference, times), DECIMAL_COUNT)

    def convert_reference(self, values: Any, source: str, target: str, times: Any = None) -> Any:
        """Restate any gas's `values` in µg/m³ from the reference `source` to `target`."""
        return values * (self.get_kelvin(source, times) / self.get_kelvin(target, times))


def load_gas_table() -> GasTable:
    """Load `params/gases.yml`."""
    return GasTable(**load_param_file("gases"))
