"""The daily bulletin: from hourly readings to warnings, a track record and a page.

The stages, which `notebooks/40_bulletin.ipynb` runs in this order:

1. `prepare_inputs`: quality control, the origin, the standard and the thresholds.
2. `fit_forecaster`, or `aqlib.Forecaster.load`.
3. `build_track_record` or `extend_track_record`: warnings replayed on days not fitted on.
4. `assess_skill`: which days ahead have shown skill. `score_warnings` gives the details.
5. `forecast_hours` and `forecast_days`: the tables `forecast.csv` and `daily.csv`.
6. `assemble_bulletin`: a `Bulletin`, the one data structure behind the page.
7. `write_bulletin`: the page, the tables and the model. The sentences are in `templates/`.

`publish` moves the result into the user's directory.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
