"""Backtests: replay forecasts from past origins and score them beside the baselines.

The stages are `list_origins`, `replay_forecasts` (or, for forecasts made elsewhere,
`read_forecast_table` and `select_common_cases`), `join_baselines`, and then `aqlib.evaluate`,
`evaluate_by_lead_range` or a comparison with its interval.

A large network is divided into `regions`, with a forecaster each (`regional_model`), and is scored
from `totals`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
