"""What is known about a table of readings besides its values."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """Time zone, coordinates and provenance of a table of readings.

    It is passed as an argument, since pandas drops `DataFrame.attrs` in most operations.

    Attributes
    ----------
    utc_only
        True if the timestamps are UTC and the local zone is unknown. It has no default, so
        that a missing zone is never taken as known.
    utc_offset
        Hours from UTC of local standard time; None if unknown or if the stations differ.
    timezone
        The IANA name of the zone, where it is known.
    coordinates
        Latitude and longitude by station.
    gas_references
        By station and gas, the key in `params/gases.yml` of the reference temperature that
        its values in µg/m³ are stated at. Absent where the source does not say.
    assumptions
        One line for each thing that was assumed or left out in reading.

    Examples
    --------
    >>> Metadata(utc_only=False, utc_offset=8).coordinates
    {}
    """

    utc_only: bool
    utc_offset: float | None = None
    timezone: str | None = None
    coordinates: dict[str, tuple[float, float]] = field(default_factory=dict)
    gas_references: dict[str, dict[str, str]] = field(default_factory=dict)
    assumptions: list[str] = field(default_factory=list)


class Dataset(NamedTuple):
    """Readings with their metadata."""

    readings: pd.DataFrame
    metadata: Metadata
