"""The daily levels whose exceedance is forecast: a standard's, and the user's own."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from aqlib.constants import POLLUTANTS
from aqlib.errors import InputError
from aqlib.index.measures import Measure
from aqlib.index.standards import Standard

AVERAGES = ("mean", "max_8h", "max_1h")
THRESHOLD_PATTERN = re.compile(r"([^:=>]+)(?::([^=>]+))?[=>](\d+(?:\.\d+)?)")


@dataclass(frozen=True)
class Threshold:
    """A level of one pollutant, in its measure's unit. Unless it `warns`, it is only reported."""

    measure: Measure
    level: float
    warns: bool = True

    @property
    def name(self) -> str:
        """The name in column headers: `PM2.5_mean_above_75`, `O3_max_8h_above_0.07_ppm`."""
        measure = self.measure
        unit = "" if measure.unit == "µg/m³" else "_" + measure.unit.replace("/m³", "")
        return f"{measure.name}_above_{self.level:g}{unit}"

    def __str__(self) -> str:
        measure = self.measure
        text = f"{measure.pollutant} {measure.average} above {self.level:g} {measure.unit}"
        if measure.unit in ("ppb", "ppm"):
            micrograms = float(f"{self.level * measure.micrograms_per_unit:.3g}")
            text += f" (about {micrograms:,g} µg/m³)"
        return text

    def compute_exceedance(self, micrograms: np.ndarray) -> np.ndarray:
        """Compute 1 where a daily figure is above the level, 0 where not, NaN where unknown."""
        is_above = self.measure.convert_to_unit(micrograms) > self.level
        return np.where(np.isnan(micrograms), np.nan, is_above)


@dataclass(frozen=True)
class IndexThreshold:
    """The lower boundary of a `category`, which the highest sub-index exceeds above `level`."""

    category: str
    level: float
    warns: bool

    @property
    def name(self) -> str:
        """The name in column headers: `index_above_100`."""
        return f"index_above_{self.level:g}"

    def __str__(self) -> str:
        return f"Any pollutant “{self.category}” or worse"

    def compute_exceedance(self, index: np.ndarray) -> np.ndarray:
        """Compute 1 where `index` is above the level, 0 where not, NaN where unknown."""
        return np.where(np.isnan(index), np.nan, index > self.level)


def list_index_thresholds(standard: Standard) -> list[IndexThreshold]:
    """List the boundaries between the standard's classes. That of its warning class warns."""
    return [
        IndexThreshold(category.name, below.upto, category.name == standard.warn)
        for below, category in zip(standard.classes, standard.classes[1:], strict=False)
    ]


def choose_thresholds(
    standard: Standard, pollutants: Iterable[str], user_thresholds: Iterable[str] = ()
) -> list[Threshold]:
    """List the user's thresholds, then each pollutant's level for the standard's warning class.

    Parameters
    ----------
    standard
        From `load_standard`.
    pollutants
        The pollutants that are measured.
    user_thresholds
        Texts of the form `POLLUTANT[:AVERAGE]=LEVEL`, in µg/m³.

    Returns
    -------
    list of Threshold
    """
    pollutants = list(pollutants)
    thresholds = [parse_threshold(text, standard) for text in user_thresholds]
    for threshold in thresholds:
        if threshold.measure.pollutant not in pollutants:
            raise InputError(
                f"There is a threshold for {threshold.measure.pollutant}, "
                f"but only {', '.join(pollutants)} can be forecast from these data."
            )
    for scale in standard.daily:
        if scale.measure.pollutant in pollutants and not scale.first:
            thresholds.append(Threshold(scale.measure, scale.measure.exceedance_level))
            thresholds += [Threshold(scale.measure, level, warns=False) for level in scale.targets]
    # A user's threshold that equals one of the standard's becomes that one, and warns.
    warning_names = {threshold.name for threshold in thresholds if threshold.warns}
    by_name = {threshold.name: threshold for threshold in thresholds}
    return [replace(item, warns=name in warning_names) for name, item in by_name.items()]


def parse_threshold(text: str, standard: Standard) -> Threshold:
    """Parse `POLLUTANT[:AVERAGE]=LEVEL`, in µg/m³, averaged by the standard's rules."""
    match = THRESHOLD_PATTERN.fullmatch("".join(text.split()))
    pollutant = match and match[1].upper().replace("PM25", "PM2.5")
    average = match and (match[2] or ("max_8h" if pollutant == "O3" else "mean")).lower()
    if not match or pollutant not in POLLUTANTS or average not in AVERAGES:
        raise InputError(
            f"Cannot read the threshold {text!r}. Write it like PM2.5=75 or O3:max_1h=180, in "
            f"µg/m³. Pollutants: {', '.join(POLLUTANTS)}. Averages: {', '.join(AVERAGES)}."
        )
    level = float(match[3])
    return Threshold(Measure(str(pollutant), standard.averages[str(average)], level), level)
