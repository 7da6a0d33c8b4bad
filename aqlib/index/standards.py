"""Sub-indices, the index and its category, by the breakpoints in `params/indices.yml`."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from aqlib.errors import InputError
from aqlib.gases import DEFAULT_REFERENCE, GasTable, load_gas_table
from aqlib.index.averages import Average
from aqlib.index.measures import Arrays, DailyFigures, Measure, round_decimal
from aqlib.metadata import Metadata
from aqlib.param_files import load_param_file

DEFAULT_STANDARD = "us-epa"
INSUFFICIENT = "insufficient data"
MICROGRAMS_PER_MASS_UNIT = {"µg/m³": 1, "mg/m³": 1000}


@dataclass(frozen=True)
class Scale:
    """The breakpoints of one measure. The fields are explained in `params/indices.yml`."""

    measure: Measure
    upper: list[float]
    first: int = 0
    then: Scale | None = None
    targets: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Category:
    name: str
    upto: float
    colour: str


@dataclass(frozen=True)
class Standard:
    """An air-quality index. The fields are explained in `params/indices.yml`.

    Concentrations are in µg/m³ at the standard's reference temperature. A result is NaN where
    the data are incomplete.
    """

    name: str
    title: str
    classes: list[Category]
    warn: str
    averages: dict[str, Average]
    daily: list[Scale]
    hourly: list[Scale]
    gases: GasTable
    gas_reference: str | None = None
    steps: list[int] = field(default_factory=list)
    gaps: bool = False
    open_ended: bool = False
    index_rounding: str | None = None
    lowest: int = 0
    advises: bool = True
    main_above: int = -1
    incomplete_above: float = -1
    needs: int = 1
    needs_one_of: list[str] = field(default_factory=list)

    @property
    def pollutants(self) -> list[str]:
        return list(dict.fromkeys(scale.measure.pollutant for scale in self.daily))

    @property
    def warning_rank(self) -> int:
        return [category.name for category in self.classes].index(self.warn)

    def daily_parts(self, readings: Arrays) -> dict[str, np.ndarray]:
        """Compute each pollutant's sub-index for each day, from whole days of hourly readings."""
        return self.compute_daily_parts(DailyFigures(readings))

    def hourly_parts(self, readings: Arrays) -> dict[str, np.ndarray]:
        """Compute each pollutant's sub-index as it is reported at the end of each hour."""
        return self._compute_parts(
            self.hourly,
            readings,
            lambda measure: measure.average.compute_running(readings[measure.pollutant]),
        )

    def compute_daily_parts(self, figures: DailyFigures) -> dict[str, np.ndarray]:
        """Compute each pollutant's sub-index from its daily figures."""
        return self._compute_parts(self.daily, figures.readings, figures.get_restated)

    def index(self, parts: Arrays, monitored: Arrays | None = None) -> np.ndarray:
        """Compute the highest sub-index, where the standard allows an index to be published.

        `monitored` says where each of `parts` is normally measured; by default, everywhere.
        """
        present = {name: np.isfinite(part) for name, part in parts.items()}
        highest = np.fmax.reduce(list(parts.values()))
        is_valid = sum(present.values()) >= self.needs
        if self.needs_one_of:
            is_valid &= sum(present.get(name, 0) for name in self.needs_one_of) > 0
        missing_count = sum(
            ~present[name] & (monitored[name] if monitored else True) for name in parts
        )
        is_valid &= (missing_count == 0) | (highest > self.incomplete_above)
        return np.where(is_valid, highest, np.nan)

    def category(self, index: np.ndarray) -> np.ndarray:
        """Name the class of each index; "insufficient data" for NaN."""
        names = np.array([*(category.name for category in self.classes), INSUFFICIENT])
        return names[self.compute_rank(index)]

    def compute_rank(self, index: np.ndarray) -> np.ndarray:
        """Compute the position of each index in `classes`; -1 for NaN."""
        upper_bounds = [category.upto for category in self.classes]
        return np.where(np.isnan(index), -1, np.searchsorted(upper_bounds, index))

    def compute_sub_index(self, scale: Scale, micrograms: np.ndarray) -> np.ndarray:
        """Compute the sub-index of values that are already averaged."""
        value = scale.measure.convert_to_unit(micrograms)
        if not self.steps:
            return np.where(np.isnan(value), np.nan, np.searchsorted(scale.upper, value) + 1)
        # With `first`, `upper` starts with the upper bound of the band below.
        edges = np.array(scale.upper if scale.first else [0, *scale.upper], float)
        steps = np.array([0, *self.steps], float)[scale.first :][: len(edges)]
        band = np.clip(np.searchsorted(edges, value) - 1, 0, len(edges) - 2)
        gap = self.gaps & (steps[band] > 0)
        low, bottom = edges[band] + gap / 10**scale.measure.digits, steps[band] + gap
        index = bottom + (steps[band + 1] - bottom) * (value - low) / (edges[band + 1] - low)
        ceiling = np.inf if self.open_ended and steps[-1] == self.steps[-1] else steps[-1]
        index = np.clip(round_decimal(index, self.index_rounding), self.lowest, ceiling)
        return np.where(value <= edges[0], np.nan, index) if scale.first else index

    def compute_gas_factors(
        self, metadata: Metadata, stations: Sequence[str], times: pd.DatetimeIndex
    ) -> dict[str, np.ndarray]:
        """Compute each gas's factors, stations by `times`, to this standard's reference.

        A series with no entry in `metadata.gas_references` gets 1.
        """
        factors = {gas: np.ones((len(stations), len(times))) for gas in self.gases.molar_masses}
        if self.gas_reference:
            for row, station in enumerate(stations):
                for gas, source in metadata.gas_references.get(station, {}).items():
                    factors[gas][row] = self.gases.convert_reference(
                        1.0, source, self.gas_reference, times
                    )
        return factors

    def _compute_parts(
        self,
        scales: list[Scale],
        pollutants: Collection[str],
        get_average: Callable[[Measure], np.ndarray],
    ) -> dict[str, np.ndarray]:
        parts: dict[str, np.ndarray] = {}
        for scale in scales:
            if (name := scale.measure.pollutant) in pollutants:
                parts[name] = np.fmax(
                    parts.get(name, np.nan), self._apply_scale(scale, get_average)
                )
        return parts

    def _apply_scale(
        self, scale: Scale, get_average: Callable[[Measure], np.ndarray]
    ) -> np.ndarray:
        average = get_average(scale.measure)
        index = self.compute_sub_index(scale, average)
        if scale.then is None:
            return index
        is_off_scale = scale.measure.convert_to_unit(average) > scale.upper[-1]
        fallback = self._apply_scale(scale.then, get_average)
        return np.where(is_off_scale & np.isfinite(fallback), fallback, index)


def load(name: str | None = None) -> Standard:
    """Load a standard from `params/indices.yml`.

    Parameters
    ----------
    name
        The standard's key. The default is `us-epa`.

    Returns
    -------
    Standard

    Examples
    --------
    >>> load("india").warn
    'poor'
    """
    entries, gases = load_param_file("indices")["standards"], load_gas_table()
    name = (name or DEFAULT_STANDARD).lower()
    if name not in entries:
        raise InputError(f"There is no standard {name!r}. Choose from {', '.join(entries)}.")
    entry = entries[name]
    rounding = entry.pop("input_rounding", None)
    classes = [Category(**category) for category in entry["classes"]]
    warning_rank = [category.name for category in classes].index(entry["warn"])
    averages = {
        key: Average(key, **rule | {"starts": tuple(rule.get("starts", (0, 0)))})
        for key, rule in entry["averages"].items()
    }

    def build_scale(
        pollutant: str, average: str, unit: str = "µg/m³", digits: int = 0, **bands: Any
    ) -> Scale:
        factor = MICROGRAMS_PER_MASS_UNIT.get(unit) or gases.compute_factor(
            pollutant, unit, entry.get("gas_reference", DEFAULT_REFERENCE)
        )
        level = bands["upper"][max(warning_rank - (bands.get("first") or 1), 0)]
        measure = Measure(
            pollutant, averages[average], level, unit, factor, rounding, digits, is_restated=True
        )
        if "then" in bands:
            bands["then"] = build_scale(**bands["then"])
        return Scale(measure, **bands)

    scales = {key: [build_scale(**row) for row in entry[key]] for key in ("daily", "hourly")}
    return Standard(
        name, **entry | scales | {"classes": classes, "averages": averages}, gases=gases
    )
