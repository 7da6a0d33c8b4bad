"""The forecaster: quantiles and a mean for every station and pollutant, 1 to 96 hours ahead.

Stages, in the order in which data passes through them:

1. `validation`: refuse arguments and data that do not suit the model.
2. `history`, `panel`, `outliers`: quality-controlled arrays, as known at each origin.
3. `sites`, `features`: each station's levels and neighbours, and the inputs at an origin.
4. `linear`, `network`, `member`, `trees`, `ensemble`: the forecast from the past alone.
5. `weather_inputs`, `weather_features`, `weather_model`: the forecast given a weather forecast.
6. `calibration`: blend weights, interval widths and path ranks, from held-out weeks.
7. `events`: the effect of holidays and other dates.
8. `model`, `table`, `storage`: the API, the forecast table and the model file.
"""

from aqlib.models.forecaster.features import FEATURE_GROUPS
from aqlib.models.forecaster.model import Forecaster, SamplePaths
from aqlib.models.forecaster.panel import MAX_HORIZON
from aqlib.models.forecaster.table import make_forecast_table

__all__ = ["FEATURE_GROUPS", "MAX_HORIZON", "Forecaster", "SamplePaths", "make_forecast_table"]
