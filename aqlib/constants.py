"""Variable names, table columns and durations that all modules share."""

from datetime import timedelta

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)

POLLUTANTS = ("PM2.5", "PM10", "SO2", "NO2", "CO", "O3")

WEATHER_UNITS = {
    "temperature": "°C",
    "pressure": "hPa",
    "dew_point": "°C",
    "humidity": "%",
    "rain": "mm",
    "wind_direction": "°",
    "wind_speed": "m/s",
    "cloud_cover": "%",
    "radiation": "W/m²",
    "boundary_layer_height": "m",
}
WEATHER = tuple(WEATHER_UNITS)

FORECAST_COLUMNS = ("station", "pollutant", "model", "origin", "time", "horizon", "mean")
QUANTILES = {"q05": 0.05, "q10": 0.1, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q90": 0.9, "q95": 0.95}
