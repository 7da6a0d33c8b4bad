"""What limits today's forecast: old data, readings held back, the model's age, the weather."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from aqlib.backtest.regional_model import Model
from aqlib.bulletin import monitors
from aqlib.bulletin.inputs import Inputs
from aqlib.constants import DAY, HOUR


@dataclass(frozen=True)
class Notice:
    """The name of a macro in `templates/sentences.txt`, and its arguments."""

    key: str
    arguments: dict[str, Any]


def list_notices(model: Model, inputs: Inputs) -> list[Notice]:
    """List what a reader must know before trusting the forecast."""
    return [
        *_check_readings(model, inputs),
        *_check_model(model, inputs),
        *_check_weather(model, inputs),
        *_check_events(model, inputs),
    ]


def _check_readings(model: Model, inputs: Inputs) -> Iterator[Notice]:
    age_hours = (inputs.now - inputs.origin) / HOUR - 1
    if age_hours > inputs.rules.old_data_hours:
        yield Notice("old_data", {"origin": inputs.origin, "age_hours": age_hours})
    if len(jumps := monitors.select_unconfirmed_readings(inputs)):
        yield Notice("unconfirmed_readings", {"readings": jumps.to_dict("records")})
    stuck = monitors.list_stuck_pollutants(inputs, model.stations)
    if stuck := {station: names for station, names in stuck.items() if names}:
        yield Notice("stuck_monitors", {"stuck": stuck})
    held = inputs.screening.held_back
    if len(future := held[(held["reason"] == "future") & held["held_until"].isna()]):
        yield Notice("future_readings", {"readings": future.sort_values("time").to_dict("records")})


def _check_model(model: Model, inputs: Inputs) -> Iterator[Notice]:
    rules, fitted_until = inputs.rules, model.fitted_until
    if (age := inputs.origin - fitted_until) > rules.old_model_days * DAY:
        yield Notice("old_model", {"age_days": age.days, "fitted_until": fitted_until})
    if (history := fitted_until - model.fitted_from + HOUR) < rules.short_history_days * DAY:
        yield Notice("short_history", {"history_hours": history / HOUR})
    if inputs.origin + DAY < fitted_until:
        yield Notice("model_after_origin", {"fitted_until": fitted_until})


def _check_weather(model: Model, inputs: Inputs) -> Iterator[Notice]:
    for text in inputs.weather.notices:
        yield Notice("weather_source", {"text": text})
    if inputs.current_weather_forecasts is None:
        return
    if not model.forecast_variables:
        yield Notice("weather_unusable", {})
        return
    coverage = model.describe_weather_coverage(
        inputs.current_weather_forecasts, [inputs.origin], inputs.horizon
    )
    used = coverage[coverage["lead_count"] > 0]
    if used.empty:
        yield Notice("weather_missing", {})
        return
    age_hours = (inputs.origin - used["issued"].min()) / HOUR
    if age_hours > inputs.rules.old_weather_hours:
        yield Notice("weather_stale", {"age_hours": age_hours})
    if (lead_count := int(used["lead_count"].min())) < inputs.horizon:
        yield Notice("weather_short", {"lead_count": lead_count, "horizon": inputs.horizon})
    given = set.intersection(*map(set, used["variables"]))
    variables = [name for name in model.forecast_variables if name not in given]
    stations = list(coverage.loc[coverage["lead_count"] == 0, "station"])
    if variables or stations:
        yield Notice("weather_partial", {"variables": variables, "stations": stations})


def _check_events(model: Model, inputs: Inputs) -> Iterator[Notice]:
    if inputs.weather.events is None:
        return
    events = model.describe_events(inputs.weather.events, inputs.origin, inputs.horizon)
    for treatment in "widened", "learned":
        if len(rows := events[events["treatment"] == treatment]):
            yield Notice(f"event_{treatment}", {"events": rows.to_dict("records")})
