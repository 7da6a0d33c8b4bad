"""Air-quality indices, as `params/indices.yml` defines them.

The stages, from hourly readings to a category:

1. `averages`: the averaging and completeness rules, on arrays of consecutive hours.
2. `measures`: a pollutant's daily figure, at a standard's reference temperature and precision.
3. `standards`: sub-indices from the breakpoints, then the index and its category.
4. `thresholds`: the daily levels whose exceedance is forecast.

`tables` applies stages 1 to 3 to a table of readings.
"""

from aqlib.index.standards import INSUFFICIENT, Standard
from aqlib.index.standards import load as load_standard
from aqlib.index.tables import compute_daily_index
from aqlib.index.thresholds import IndexThreshold, Threshold, choose_thresholds

__all__ = [
    "INSUFFICIENT",
    "IndexThreshold",
    "Standard",
    "Threshold",
    "choose_thresholds",
    "compute_daily_index",
    "load_standard",
]
