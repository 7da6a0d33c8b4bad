"""The CSI of each warning level and persistence trigger on Beijing's validation year.

`warning_level` and `persistence_trigger` in params/bulletin.yml are chosen from this table.
"""

import numpy as np
import pandas as pd
from timing import publish_table

import aqlib
from aqlib.bulletin.warning_scores import compute_contingency

FITTED_UNTIL, SCORED_UNTIL = pd.Timestamp("2015-08-02 00:00"), pd.Timestamp("2016-08-01 23:00")
THRESHOLD_NAME, THRESHOLD = "PM2.5_mean_above_75", 75
WARNING_LEVELS = np.arange(20, 65, 5) / 100
PERSISTENCE_TRIGGERS = np.arange(30, 125, 5) / 100


def score_settings(record: pd.DataFrame) -> pd.DataFrame:
    """Score next-day warnings at each setting of the forecaster and of persistence."""
    cases = record[(record["threshold"] == THRESHOLD_NAME) & (record["day_ahead"] == 1)]
    warnings = {("forecaster", level): cases["probability"] >= level for level in WARNING_LEVELS}
    for trigger in PERSISTENCE_TRIGGERS:
        warnings["persistence", trigger] = cases["persistence"] > trigger * THRESHOLD
    return pd.DataFrame(
        {"model": model, "setting": setting} | compute_contingency(is_warned, cases["happened"])
        for (model, setting), is_warned in warnings.items()
    )


def main() -> None:
    try:
        readings, metadata = aqlib.load_dataset(aqlib.load_study())
    except aqlib.DatasetUnavailableError as reason:
        print(f"The warning level was not checked. {reason}")
        return
    readings = readings[readings["time"] <= SCORED_UNTIL]
    inputs = aqlib.bulletin.prepare_inputs(readings, metadata, standard="china-2012")
    model = aqlib.bulletin.fit_forecaster(inputs, until=FITTED_UNTIL)
    publish_table(
        "warning_level", score_settings(aqlib.bulletin.replay_warnings(model, inputs, hour=17))
    )


if __name__ == "__main__":
    main()
