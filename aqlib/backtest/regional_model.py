"""One forecaster for each region, used and saved as one model."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aqlib.backtest.regions import select_stations
from aqlib.constants import POLLUTANTS
from aqlib.models.forecaster import Forecaster, SamplePaths, storage, validation

type Model = Forecaster | RegionalForecaster


class RegionalForecaster:
    """The forecasters in `regions`, with the attributes and forecasting methods of one.

    Each station belongs to one region. See `aqlib.Forecaster` for the methods' arguments.
    """

    def __init__(self, regions: list[Forecaster]) -> None:
        self.regions = regions
        self.stations = [name for model in regions for name in model.stations]
        fitted = {name for model in regions for name in model.pollutants}
        self.pollutants = [name for name in POLLUTANTS if name in fitted]
        variables = (name for model in regions for name in model.forecast_variables)
        self.forecast_variables = list(dict.fromkeys(variables))
        self.constant_series = [pair for model in regions for pair in model.constant_series]
        self.fitted_from = min(model.fitted_from for model in regions)
        self.fitted_until = max(model.fitted_until for model in regions)

    def predict(
        self, hourly: pd.DataFrame, origins: Any, *args: Any, **kwargs: Any
    ) -> pd.DataFrame:
        return pd.concat(
            (
                model.predict(readings, origins, *args, **kwargs)
                for model, readings in self._split_readings(hourly, origins)
            ),
            ignore_index=True,
        )

    def paths(self, hourly: pd.DataFrame, origins: Any, *args: Any, **kwargs: Any) -> SamplePaths:
        blocks = []
        for model, readings in self._split_readings(hourly, origins):
            part = model.paths(readings, origins, *args, **kwargs)
            shape = (*part.values.shape[:2], len(self.pollutants), *part.values.shape[3:])
            blocks.append(np.full(shape, np.nan, np.float32))
            blocks[-1][:, :, pd.Index(self.pollutants).get_indexer(part.pollutants)] = part.values
        return SamplePaths(part.origins, self.stations, self.pollutants, np.hstack(blocks))

    def describe_weather_coverage(self, *args: Any, **kwargs: Any) -> pd.DataFrame:
        tables = [model.describe_weather_coverage(*args, **kwargs) for model in self.regions]
        return pd.concat(tables, ignore_index=True)

    def describe_events(self, *args: Any, **kwargs: Any) -> pd.DataFrame:
        """List each event once for each treatment that any region gives it."""
        table = pd.concat(model.describe_events(*args, **kwargs) for model in self.regions)
        return table.drop_duplicates(["date", "name", "treatment"], ignore_index=True)

    def save(self, directory: Path | str) -> None:
        """Write one `forecaster.npz` that holds the bytes of each region's own file."""
        contents = []
        with tempfile.TemporaryDirectory() as temporary:
            for model in self.regions:
                model.save(temporary)
                contents.append(np.fromfile(Path(temporary, storage.FILE_NAME), np.uint8))
        metadata = {"region_count": len(contents)}
        storage.write_archive(Path(directory), metadata, {"regions": contents})

    def _split_readings(
        self, hourly: pd.DataFrame, origins: Any
    ) -> Iterator[tuple[Forecaster, pd.DataFrame]]:
        origins = pd.DatetimeIndex(list(origins))
        validation.check_readings(hourly, origins, self.stations, self.pollutants)
        start = hourly["time"].min()
        for model in self.regions:
            readings = select_stations(hourly, model.stations)
            if not readings["time"].min() <= origins.min():
                # An empty row lets a region with no reading yet be forecast as silent stations are.
                empty_row = pd.DataFrame({"station": model.stations[:1], "time": start})
                readings = pd.concat([empty_row, readings], ignore_index=True)
            yield model, readings


def load_model(directory: Path | str) -> Model:
    """Load a saved model, whether of one region or of several.

    Parameters
    ----------
    directory : path
        A model's directory, from `aq backtest`, `aq forecast` or `aqlib.Forecaster.save`.

    Returns
    -------
    aqlib.Forecaster or RegionalForecaster
        Both have ``stations``, ``pollutants``, ``predict``, ``paths`` and ``save``.
    """
    metadata, arrays = storage.read_archive(Path(directory))
    if "region_count" not in metadata:
        return Forecaster.load(directory)
    regions = []
    with tempfile.TemporaryDirectory() as temporary:
        for content in arrays["regions"].values():
            content.tofile(Path(temporary, storage.FILE_NAME))
            regions.append(Forecaster.load(temporary))
    return RegionalForecaster(regions)


def list_region_models(model: Model) -> list[Forecaster]:
    return model.regions if isinstance(model, RegionalForecaster) else [model]


def combine_models(regions: list[Forecaster]) -> Model:
    return RegionalForecaster(regions) if len(regions) > 1 else regions[0]
