"""A pollutant's daily figure, at the reference temperature and precision of a standard."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from aqlib.index.averages import Average

ROUNDING: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "up": np.ceil,
    "down": np.floor,
    "half_even": np.rint,
    "half_up": lambda values: np.floor(values + 0.5),
}

# An array for each pollutant.
Arrays = Mapping[str, np.ndarray]


def round_decimal(values: np.ndarray, rule: str | None, digits: int = 0) -> np.ndarray:
    """Round as decimal arithmetic would: 125.49999999999999 stands for 125.5."""
    scaled = np.round(np.asarray(values, float) * 10**digits, 8)
    return (ROUNDING[rule](scaled) if rule else scaled) / 10**digits


@dataclass(frozen=True)
class Measure:
    """An average of a pollutant, in the unit and to the precision that a standard reports it.

    An incomplete day has a figure only if its lower bound is above `exceedance_level`.
    `is_restated` is false for a user's threshold, which is in the µg/m³ of the user's data.
    """

    pollutant: str
    average: Average
    exceedance_level: float
    unit: str = "µg/m³"
    micrograms_per_unit: float = 1
    rounding: str | None = None
    digits: int = 0
    is_restated: bool = False

    @property
    def name(self) -> str:
        return f"{self.pollutant}_{self.average.name}"

    def convert_to_unit(self, micrograms: np.ndarray) -> np.ndarray:
        """Convert µg/m³ at the standard's reference temperature to `unit`, and round."""
        values = np.maximum(micrograms, 0) / self.micrograms_per_unit
        return round_decimal(values, self.rounding, self.digits)


@dataclass
class DailyFigures:
    """The daily figures of hourly `readings`, each computed once.

    `gas_factors` restate a gas at the standard's reference temperature, and must broadcast
    against the figures. `day_indices` selects days; the default is all.
    """

    readings: Arrays
    gas_factors: Arrays = field(default_factory=dict)
    day_indices: ArrayLike | None = None
    _cache: dict[Measure, np.ndarray] = field(default_factory=dict, init=False)

    def get_measured(self, measure: Measure) -> np.ndarray:
        """Get the figures in the µg/m³ of `readings`."""
        if measure not in self._cache:
            self._cache[measure] = self._compute_figures(measure)
        return self._cache[measure]

    def get_restated(self, measure: Measure) -> np.ndarray:
        """Get the figures in the µg/m³ that the measure's levels refer to."""
        return self.get_measured(measure) * self._get_factor(measure)

    def _get_factor(self, measure: Measure) -> np.ndarray | float:
        return self.gas_factors.get(measure.pollutant, 1.0) if measure.is_restated else 1.0

    def _compute_figures(self, measure: Measure) -> np.ndarray:
        values = np.asarray(self.readings[measure.pollutant], float)
        figures = measure.average.compute_daily(values, self.day_indices)
        incomplete = np.isnan(figures).any(axis=-1)
        if not incomplete.any():
            return figures
        incomplete &= np.isfinite(values).any(axis=-1)
        bounds = np.full_like(figures, np.nan)
        bounds[incomplete] = measure.average.compute_daily_lower_bound(
            values[incomplete], self.day_indices
        )
        levels = measure.convert_to_unit(bounds * self._get_factor(measure))
        return np.where(np.isnan(figures) & (levels > measure.exceedance_level), bounds, figures)
