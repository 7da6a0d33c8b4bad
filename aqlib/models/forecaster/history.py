"""The readings as known at each origin, after quality control."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from aqlib.constants import HOUR
from aqlib.data.quality_control import screen_readings
from aqlib.models.forecaster.panel import CONTEXT_HOURS, Panel

# Quality control judges a reading by up to a week of earlier ones.
SCREENING_CONTEXT = 8 * 24 * HOUR


@dataclass(frozen=True)
class History:
    """Unscreened readings, and for each held-back reading the origins that it is hidden from."""

    panel: Panel
    holds: np.ndarray  # (hold, 5): hour, station, pollutant, first origin, origin of release

    @classmethod
    def from_frame(
        cls,
        hourly: pd.DataFrame,
        stations: list[str],
        pollutants: list[str],
        weather: list[str],
        start: pd.Timestamp,
        end: pd.Timestamp,
        quality_control: bool,
    ) -> History:
        panel = Panel.from_frame(hourly, stations, pollutants, weather, start, end)
        if not quality_control or np.isnan(panel.values).all():
            return cls(panel, np.zeros((0, 5), int))
        is_needed = hourly["time"].between(start - SCREENING_CONTEXT, end)
        readings = hourly.loc[is_needed, ["station", "time", *pollutants]]
        held = screen_readings(readings, now=end).held_back
        held = held[held["time"] >= start].fillna({"held_until": end + HOUR})
        hour, first_origin, release_origin = (
            ((held[name] - start) // HOUR).to_numpy(int)
            for name in ("time", "held_from", "held_until")
        )
        station = pd.Index(stations).get_indexer(held["station"])
        pollutant = pd.Index(pollutants).get_indexer(held["pollutant"])
        return cls(panel, np.column_stack([hour, station, pollutant, first_origin, release_origin]))

    def get_hour_indices(self, origins: pd.DatetimeIndex) -> np.ndarray:
        return ((origins - self.panel.times[0]) // HOUR).to_numpy()

    def get_values(self, start: int, origin: int) -> np.ndarray:
        """Return the concentrations from hour `start` to hour `origin`, as known at `origin`."""
        hour, station, pollutant, first_origin, release_origin = self.holds.T
        is_hidden = (hour >= start) & (first_origin <= origin) & (origin < release_origin)
        values = self.panel.values[start : origin + 1].copy()
        values[hour[is_hidden] - start, station[is_hidden], pollutant[is_hidden]] = np.nan
        return values

    def build_panel(self, origins: np.ndarray) -> tuple[Panel, np.ndarray]:
        """Build one panel that is exact for all `origins`, and return their indices in it.

        A release or a retroactive hold changes the past. The origins between two such changes
        share a segment that starts with `CONTEXT_HOURS` of context; the segments are concatenated.
        """
        hour, _, _, first_origin, release_origin = self.holds.T
        changes = np.union1d(first_origin[first_origin > hour], release_origin)
        segment_ids = changes.searchsorted(origins, side="right")
        indices, offset = np.empty_like(origins), 0
        values, hours = [], []
        for segment_id in np.unique(segment_ids):
            is_member = segment_ids == segment_id
            start, end = origins[is_member].min() - CONTEXT_HOURS, origins[is_member].max()
            values.append(self.get_values(start, end))
            hours.append(np.arange(start, end + 1))
            indices[is_member] = origins[is_member] - start + offset
            offset += end + 1 - start
        rows = np.concatenate(hours)
        panel = Panel(self.panel.times[rows], np.concatenate(values), self.panel.weather[rows])
        return panel, indices
