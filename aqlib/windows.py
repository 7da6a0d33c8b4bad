"""Convert readings to training windows, under either protocol.

`paper` does what a paper did, flaws included. `strict` uses a regular hourly grid, fills and
scales from the past alone, and keeps observed targets only.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from aqlib.baselines import forecast_persistence
from aqlib.constants import POLLUTANTS
from aqlib.data.hourly import hourly
from aqlib.errors import InputError
from aqlib.params import TrainingConfig, check_names

PARTS = ("train", "validation", "test")
MIN_OBSERVED_HOURS = 240
MIN_PART_ROWS = 10
# A fixed list, so that a variable added to the reader does not change the study's networks.
INPUT_WEATHER = (
    "temperature",
    "pressure",
    "dew_point",
    "humidity",
    "rain",
    "wind_direction",
    "wind_speed",
)


class Part(NamedTuple):
    """The scaled inputs and targets of the training, validation or test part."""

    x: np.ndarray  # windows × steps × features
    y: np.ndarray


class Windows(NamedTuple):
    """A task's three parts, and the offset and scale that were applied to its target."""

    train: Part
    validation: Part
    test: Part
    offset: float
    scale: float

    def unscale_target(self, scaled: np.ndarray) -> np.ndarray:
        """Convert scaled targets or predictions to µg/m³."""
        return np.asarray(scaled, float).reshape(len(scaled)) * self.scale + self.offset


@dataclass(frozen=True)
class Task:
    """One station's pollutant, to be forecast one row ahead under one protocol.

    Attributes
    ----------
    station, pollutant, protocol
        The task's key in forecast and score tables.
    config
        The window length, split, scaling and training settings.
    inputs
        The pollutant and the weather, indexed by time, with gaps filled.
    target
        The values to forecast; NaN where there is nothing to score.
    row_indices
        The positions in `target` of the "train", "validation" and "test" targets.
    """

    station: str
    pollutant: str
    protocol: str
    config: TrainingConfig
    inputs: pd.DataFrame
    target: pd.Series
    row_indices: dict[str, np.ndarray]

    @property
    def test_times(self) -> pd.Index:
        """The timestamps of the test targets."""
        return self.target.index[self.row_indices["test"]]

    @property
    def test_origins(self) -> pd.Index:
        """The timestamp of the row before each test target."""
        return self.target.index[self.row_indices["test"] - 1]

    @property
    def train_end(self) -> pd.Timestamp:
        """The timestamp of the last training target."""
        return self.target.index[self.row_indices["train"][-1]]

    @property
    def observations(self) -> pd.DataFrame:
        """This protocol's targets, in the form that the scorer takes."""
        return self.target.reset_index().assign(station=self.station)

    def make_forecast_table(
        self, values: np.ndarray | pd.Series, model: str, encoding: str = "none", seed: int = 0
    ) -> pd.DataFrame:
        """Build a forecast table from a value for each test row, or a series indexed by time."""
        if isinstance(values, pd.Series):
            values = values.loc[self.test_times].to_numpy()
        return pd.DataFrame(
            {
                "station": self.station,
                "pollutant": self.pollutant,
                "model": model,
                "origin": self.test_origins,
                "time": self.test_times,
                "horizon": 1,
                "mean": np.asarray(values, float),
                "protocol": self.protocol,
                "encoding": encoding,
                "seed": seed,
            }
        )

    def forecast_persistence(self) -> pd.DataFrame:
        """Build the forecast table that repeats the last input."""
        values = forecast_persistence(self.inputs[self.pollutant], self.test_origins)
        return self.make_forecast_table(values, "persistence")

    def make_windows(self, features: pd.DataFrame) -> Windows:
        """Scale `features`, which has the index of `inputs`, and cut it into windows."""
        if not features.index.equals(self.inputs.index):
            raise ValueError("features must have the same index as task.inputs")
        offsets, scales = self._fit_scaling(features.astype(float))
        is_cyclical = features.columns.astype(str).str.endswith(("_sin", "_cos"))
        offsets[is_cyclical], scales[is_cyclical] = 0, 1  # keep them on the unit circle
        # Only a variable that starts late, or a rolling mean's first rows, can still be missing.
        scaled = ((features - offsets) / scales).fillna(0).to_numpy(np.float32)
        offset, scale = (value.item() for value in self._fit_scaling(self.target.to_frame()))
        y = ((self.target - offset) / scale).to_numpy(np.float32)
        width = self.config.window
        view = sliding_window_view(scaled, width, axis=0).transpose(0, 2, 1)
        train, validation, test = (
            Part(view[self.row_indices[part] - width], y[self.row_indices[part]]) for part in PARTS
        )
        return Windows(train, validation, test, offset, scale)

    def _fit_scaling(self, values: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
        """Return each column's offset and scale."""
        # Under `paper`, min-max scaling precedes the split, so its range includes the test part.
        uses_all_rows = self.protocol == "paper" and self.config.scaling == "min-max"
        sample = values if uses_all_rows else values.iloc[: self.row_indices["train"][-1] + 1]
        value_range = sample.max() - sample.min()
        if self.config.scaling == "min-max":
            return sample.min(), value_range.where(value_range > 0, 1.0)
        return sample.mean(), sample.std().where(value_range > 0, 1.0)


def make_tasks(
    readings: pd.DataFrame, config: TrainingConfig, protocols: Sequence[str] = ("strict",)
) -> list[Task]:
    """Make a task for each protocol and each usable pollutant of one station.

    Parameters
    ----------
    readings
        One station's readings, as `aqlib.read` returns them.
    config
        `study.alsabagh` or `study.utku`.
    protocols
        Any of "paper" and "strict".

    Returns
    -------
    list of Task
        Ordered by protocol, then by pollutant.

    Examples
    --------
    >>> import aqlib
    >>> study = aqlib.load_study({"simulated": True})
    >>> tasks = aqlib.make_tasks(aqlib.simulate(1, 20), study.alsabagh)
    >>> tasks[0].protocol, tasks[0].pollutant
    ('strict', 'PM2.5')
    """
    pollutants = list_usable_pollutants(readings)
    if not pollutants:
        raise _make_short_history_error(readings, "any pollutant")
    return [
        make_task(readings, pollutant, config, protocol)
        for protocol in protocols
        for pollutant in pollutants
    ]


def list_usable_pollutants(readings: pd.DataFrame) -> list[str]:
    """List the pollutants that vary and have enough observed hours to split three ways.

    Parameters
    ----------
    readings
        One station's readings.

    Returns
    -------
    list of str
        Pollutants with at least 240 observed hours, in the order of `aqlib.POLLUTANTS`.

    Examples
    --------
    >>> import aqlib
    >>> aqlib.list_usable_pollutants(aqlib.simulate(1, 5))
    []
    """
    hours = hourly(readings).filter(POLLUTANTS)
    return list(hours.columns[(hours.count() >= MIN_OBSERVED_HOURS) & (hours.nunique() > 1)])


def make_task(
    readings: pd.DataFrame, pollutant: str, config: TrainingConfig, protocol: str = "strict"
) -> Task:
    """Fill one station's gaps and split its readings in time order.

    Parameters
    ----------
    readings
        One station's readings, as `aqlib.read` returns them.
    pollutant
        The column to forecast.
    config
        `study.alsabagh` or `study.utku`.
    protocol
        "strict" carries the last value forward on an hourly grid, and keeps observed targets.
        "paper" interpolates or skips gaps, as `config.gaps` says.

    Returns
    -------
    Task

    Raises
    ------
    InputError
        If `readings` has several stations, or fewer than 240 values of `pollutant`.

    Examples
    --------
    >>> import aqlib
    >>> study = aqlib.load_study({"simulated": True})
    >>> task = aqlib.make_task(aqlib.simulate(1, 20), "NO2", study.alsabagh)
    >>> task.inputs.columns[0], list(task.row_indices)
    ('NO2', ['train', 'validation', 'test'])
    """
    check_names([protocol], ("paper", "strict"), "protocol")
    check_names([pollutant], [name for name in POLLUTANTS if name in readings], "pollutant")
    stations = readings["station"].unique()
    if len(stations) != 1:
        raise InputError(f"readings must hold one station; got {len(stations)}")
    columns = [pollutant, *(name for name in INPUT_WEATHER if name in readings)]
    measured = readings.set_index("time")[columns]
    if protocol == "strict":
        grid = hourly(readings[["station", "time", *columns]]).set_index("time")[columns]
        inputs, target = grid.ffill(), grid[pollutant]
    else:
        inputs = (
            measured.interpolate(limit_direction="both")
            if config.gaps == "interpolate"
            else measured.dropna(subset=pollutant)
        )
        target = inputs[pollutant]
    if target.count() < MIN_OBSERVED_HOURS:
        raise _make_short_history_error(readings, pollutant)

    has_history = inputs[pollutant].shift(config.window).notna()
    indices = np.flatnonzero(target.notna() & has_history)
    starts = _compute_split_times(measured[pollutant], config)
    cuts = target.index[indices].searchsorted(starts.floor("h") if protocol == "strict" else starts)
    parts = dict(zip(PARTS, np.split(indices, cuts), strict=True))
    if min(map(len, parts.values())) < MIN_PART_ROWS:
        raise _make_short_history_error(readings, pollutant)
    in_training = inputs.iloc[: parts["train"][-1] + 1].notna().any()
    return Task(stations[0], pollutant, protocol, config, inputs.loc[:, in_training], target, parts)


def _compute_split_times(measured: pd.Series, config: TrainingConfig) -> pd.DatetimeIndex:
    """Return the start of the validation and the test part, which both protocols share."""
    shares = np.cumsum(config.split)[:2] / sum(config.split)
    times = measured.index[config.window :]
    # Exact row counts are used as given. Otherwise `split` divides the valid readings, so that an
    # instrument that started late, or stopped early, still has all three parts.
    if sum(config.split) != len(times):
        times = measured.dropna().index[config.window :]
    return pd.DatetimeIndex(times[np.floor(shares * len(times) + 1e-6).astype(int)])


def _make_short_history_error(readings: pd.DataFrame, pollutant: str) -> InputError:
    return InputError(
        f"{readings['station'].iloc[0]} has too little history of {pollutant}: the models need "
        f"{MIN_OBSERVED_HOURS} observed hours. Export a longer period."
    )
