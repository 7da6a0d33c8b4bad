"""`aq forecast`."""

import json
import shutil
import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from aqlib.cli.reading import Files, ReadFlags, print_notices, read_hourly, resolve_weather_source
from aqlib.param_files import load_param_file
from aqlib.text_formatting import format_truncated_list

EXIT_TOO_OLD, EXIT_LOCKED = 3, 75
LOCK_TIMEOUT_SECONDS = 1800


def _check_standard(_: type, name: str | None) -> None:
    names = load_param_file("indices")["standards"]
    if name and name.lower() not in names:
        raise ValueError(f"expected one of {', '.join(names)}; got {name!r}")


def run_command(
    files: Files,
    /,
    *,
    out: Annotated[Path, Parameter(metavar="DIR")],
    model: Annotated[Path | None, Parameter(metavar="DIR")] = None,
    standard: Annotated[str | None, Parameter(metavar="NAME", validator=_check_standard)] = None,
    threshold: Annotated[tuple[str, ...], Parameter(metavar="POLLUTANT[:AVERAGE]=LEVEL")] = (),
    title: str | None = None,
    max_age: Annotated[int | None, Parameter(metavar="HOURS")] = None,
    weather_forecast: Annotated[str | None, Parameter(metavar="FILE")] = None,
    events: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    country: Annotated[str | None, Parameter(metavar="CODE")] = None,
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None,
    read: ReadFlags | None = None,
) -> int:
    """Forecast the rest of today and the next three days, and publish a bulletin.

    Writes bulletin.html, forecast.csv, daily.csv and model/ in DIR, and nothing else.
    Exit codes: 0 published; 1 failed; 2 invalid usage; 3 the data is older than --max-age;
    75 another run holds the lock on DIR. Unless it is 0, the previous bulletin is unchanged.

    Parameters
    ----------
    out
        the output directory
    model
        reuse this saved model instead of fitting one
    standard
        the index to report, from params/indices.yml (default: us-epa)
    threshold
        also warn above this daily level in µg/m³, such as PM2.5=75 or O3:max_1h=180
    title
        the location's name on the page (default: from the stations)
    max_age
        publish nothing if the newest reading is older than this
    weather_forecast
        a file of weather forecasts, or open-meteo[:LATITUDE,LONGITUDE]
    events
        a file of date,name for days with unusual emissions
    country
        ISO code for public holidays, such as IN or GB-ENG, or none (default: from the time zone)
    scheduler
        send the regions of a network of over 120 stations to this Dask scheduler
    """
    from filelock import Timeout

    import aqlib
    from aqlib.backtest import regions
    from aqlib.bulletin.formatting import format_duration
    from aqlib.bulletin.publish import MODEL_DIRECTORY, WORK_DIRECTORY, publish_draft
    from aqlib.bulletin.record_storage import load_track_record
    from aqlib.data.sources import stage_dataset
    from aqlib.pipeline.execute import run_notebook
    from aqlib.pipeline.runner import report_progress

    # Inputs are validated before DIR is modified. The notebook's working directory differs.
    output_directory = out.expanduser().absolute()
    model = model and model.expanduser().absolute()
    with report_progress("reading"):
        dataset = read_hourly(files, read)
    params: dict[str, Any] = {
        "name": title or format_truncated_list(sorted(dataset.readings["station"].unique())),
        "files": [str(Path(file).absolute()) for file in files],
        "bulletin": {"standard": standard, "thresholds": list(threshold)},
        "weather_forecast": resolve_weather_source(weather_forecast),
        "events": events and str(events.expanduser().absolute()),
        "country": country,
    }
    with report_progress("screening"):
        age_hours = aqlib.bulletin.prepare_inputs(
            *dataset, standard=standard, thresholds=threshold
        ).age_hours
    station_count = dataset.readings["station"].nunique()
    if model:
        station_count = len(aqlib.backtest.load_model(model).stations)
        load_track_record(model)
    if max_age is not None and age_hours > max_age:
        age = format_duration(age_hours)
        print(f"aq: the data is {age} old; nothing published.", file=sys.stderr)
        return EXIT_TOO_OLD
    weather = aqlib.weather.load_forecast_inputs(aqlib.load_study(params), dataset)
    print_notices(weather.assumptions)

    try:
        with publish_draft(output_directory, LOCK_TIMEOUT_SECONDS) as draft:
            stage_dataset(dataset, draft)
            aqlib.weather.stage_forecast_inputs(weather, draft)
            del dataset, weather
            params["prepared"] = str(draft)
            parameters = {"params": params, "out": str(draft), "model": model and str(model)}
            if station_count > regions.MAX_REGION_SIZE:
                from aqlib.pipeline.regional import prepare_forecast_model

                prepare_forecast_model(params, model, draft / "replayed", scheduler)
                parameters["replayed"] = str(draft / "replayed")
            # The executed notebook contains local paths, so it is kept only after a failure.
            executed_notebook = output_directory / WORK_DIRECTORY / "failed.ipynb"
            with report_progress("making the bulletin"):
                run_notebook("40_bulletin", parameters, executed_notebook)
            executed_notebook.unlink()
            messages = json.loads((draft / "summary.json").read_text(encoding="utf-8"))
            if model and model.resolve() == (output_directory / MODEL_DIRECTORY).resolve():
                shutil.rmtree(draft / MODEL_DIRECTORY)
    except Timeout:
        print(f"aq: another run is still writing {output_directory}.", file=sys.stderr)
        return EXIT_LOCKED
    print_notices(messages["notices"])
    print(*messages["summary"], f"Published {output_directory / 'bulletin.html'}", sep="\n")
    return 0
