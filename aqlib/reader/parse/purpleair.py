"""The US EPA's channel check and correction of PM2.5 from PurpleAir sensors."""

import numpy as np

from aqlib.reader.report import Count, Log, Note
from aqlib.reader.schema.layouts import compact_name
from aqlib.reader.schema.tables import Table

DEFAULT_HUMIDITY = 50  # %; it changes the result by 4.3 µg/m³ at most


def find_channels(table: Table) -> tuple[str, list[int]]:
    """Find the preferred calibration, and its columns: both channels, or else one."""
    if table.layout.correction and not table.options.raw and "PM2.5" not in table.options.columns:
        names = (compact_name(name).removesuffix("ugm3") for name in table.header)
        indices = {name: index for index, name in enumerate(names)}
        for suffixes in (["a", "b"], ["", "b"], [""], ["a"], ["b"]):
            for calibration in ("atm", "cf1", "alt"):
                if all(f"pm25{calibration}{suffix}" in indices for suffix in suffixes):
                    return calibration, [indices[f"pm25{calibration}{s}"] for s in suffixes]
    return "", []


def correct_channels(
    calibration: str, channels: list[np.ndarray], humidity: np.ndarray | None
) -> tuple[np.ndarray, Log]:
    """Average the channels, drop the readings on which they disagree, and correct the rest."""
    low, high = np.fmin(channels[0], channels[-1]), np.fmax(channels[0], channels[-1])
    mean = (low + high) / 2
    disagree = (high - low > 5) & (high - low > 0.7 * mean)
    humidity = np.nan_to_num(np.nan if humidity is None else humidity, nan=DEFAULT_HUMIDITY)
    intercept = 5.75 - 0.0862 * humidity
    if calibration == "cf1":
        linear, weight = 0.524 * mean + intercept, np.interp(mean, [570, 611], [0, 1])
        quadratic = 4.21e-4 * mean**2 + 0.392 * mean + 3.44
    else:
        linear = np.interp(mean, [30, 50], [0.524, 0.786]) * mean + intercept
        quadratic = 8.84e-4 * mean**2 + 0.69 * mean + 2.966
        weight = np.interp(mean, [210, 260], [0, 1])
    # PurpleAir's `alt` is a calibration of its own, for which the EPA has no equation.
    corrected = mean if calibration == "alt" else (linear + weight * (quadratic - linear)).clip(0)
    text = f"PM2.5: PurpleAir's {calibration}, " + "channels compared, " * (len(channels) > 1)
    text += "uncorrected" if calibration == "alt" else "with the US EPA's correction"
    blank_count, dropped_count = np.isnan(mean).sum(), disagree.sum()
    counts = {"read": len(mean), "valid": len(mean) - blank_count - dropped_count}
    counts |= {"blank": blank_count, "channels disagree": dropped_count}
    log: Log = [Note("Units", f"{text}; the option `raw` gives the published values", True)]
    return np.where(disagree, np.nan, corrected), log + [Count("PM2.5", *c) for c in counts.items()]
