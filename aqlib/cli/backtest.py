"""`aq backtest`."""

import re
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from aqlib.cli.reading import Files, ReadFlags, print_notices, read_hourly, resolve_weather_source
from aqlib.cli.score import format_scores
from aqlib.errors import InputError
from aqlib.metadata import Dataset

REPORT_DIRECTORY, MODEL_DIRECTORY = "backtest-report", "backtest-model"
STAGES = {
    "30_forecaster": "fitting",
    "31_backtest": "scoring",
    "32_calibration": "checking the intervals",
    "33_warnings": "scoring the warnings",
}


def _check_time(_: type, text: str | None) -> None:
    import pandas as pd

    # Only with the year first is the order of day and month certain.
    if text and (not re.match(r"\s*\d{4}\D|\d{8}", text) or pd.Timestamp(text).tzinfo):
        raise ValueError(
            f"write the year first and no zone, as in '2024-10-01 17:00'; got {text!r}"
        )


def run_command(
    files: Files,
    /,
    *,
    out: Annotated[Path, Parameter(metavar="DIR")],
    test_from: Annotated[str | None, Parameter(metavar="TIME", validator=_check_time)] = None,
    step: Annotated[int | None, Parameter(metavar="HOURS")] = None,
    horizon: Annotated[int | None, Parameter(metavar="HOURS")] = None,
    weather_forecast: Annotated[str | None, Parameter(metavar="FILE")] = None,
    events: Annotated[str | None, Parameter(metavar="FILE")] = None,
    country: Annotated[str | None, Parameter(metavar="CODE")] = None,
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None,
    read: ReadFlags | None = None,
) -> int:
    """Fit the forecaster on the past, replay the rest of the data, and report how it did.

    Writes forecasts.parquet, backtest-report/ and backtest-model/ in DIR, and nothing else.

    Parameters
    ----------
    out
        the output directory
    test_from
        the first origin, as '2024-10-01 17:00' in local standard time; nothing after it is
        fitted on (default: the start of the last 15 %)
    step
        hours between origins (default: 49)
    horizon
        1 to 96 (default: 96)
    weather_forecast
        an archive of weather forecasts, with an `issued` column
    events
        a file of date,name for days with unusual emissions
    country
        ISO code for public holidays, such as IN or GB-ENG, or none (default: from the time zone)
    scheduler
        send the regions of a network of over 120 stations to this Dask scheduler
    """
    import pandas as pd

    import aqlib
    from aqlib.backtest import regions, replay
    from aqlib.data.sources import stage_dataset
    from aqlib.files import read_csv
    from aqlib.pipeline.runner import report_progress
    from aqlib.text_formatting import format_truncated_list

    first_origin = test_from and pd.Timestamp(test_from).isoformat()
    settings = {"test_from": first_origin, "step": step, "horizon": horizon}
    params: dict[str, Any] = {
        "files": [_make_absolute(file) for file in files],
        "backtest": {name: value for name, value in settings.items() if value is not None},
        "weather_forecast": resolve_weather_source(weather_forecast),
        "events": events and _make_absolute(events),
        "country": country,
    }
    try:
        study = aqlib.load_study(params)
    except InputError as error:
        raise InputError(re.sub(r"(^.*?)?backtest\.", "--", str(error)).replace("_", "-")) from None
    with report_progress("reading"):
        hourly, metadata = read_hourly(files, read)
    origins = aqlib.backtest.list_origins(hourly, study.backtest)
    dataset = Dataset(hourly, metadata)
    inputs = aqlib.weather.load_forecast_inputs(study, dataset, require_archive=True)
    print_notices(inputs.assumptions + inputs.notices)
    params["name"] = format_truncated_list(sorted(hourly["station"].unique()))
    is_large = (
        hourly["station"].nunique() > regions.MAX_REGION_SIZE
        or replay.count_forecasts(hourly, origins, study.backtest.horizon)
        > replay.MAX_FORECAST_COUNT
    )

    out = out.expanduser().absolute()
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as directory:
        work_directory = Path(directory)
        stage_dataset(dataset, work_directory)
        aqlib.weather.stage_forecast_inputs(inputs, work_directory)
        del hourly, dataset, inputs  # each stage loads its own copy
        params["prepared"] = str(work_directory)
        model = {"model": str(work_directory / "model")}
        notebooks = {name: {} if name == "30_forecaster" else model for name in STAGES}
        if is_large:
            from aqlib.pipeline.regional import run_backtest

            notebooks = run_backtest(params, origins, work_directory, scheduler)
        pages = _run_notebooks(notebooks, params, work_directory)
        scores = read_csv(work_directory / "tables" / "backtest.csv")
        summary = (work_directory / "summary.md").read_text(encoding="utf-8")
        _insert_summary(pages[0], summary)
        _publish_results(work_directory, pages, f"Backtest: {params['name']}", out)
    report = out / REPORT_DIRECTORY / "index.html"
    print(summary, format_scores(scores), f"The report is {report}", sep="\n\n")
    return 0


def _make_absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())


def _run_notebooks(
    notebooks: dict[str, dict[str, Any]], params: dict[str, Any], directory: Path
) -> list[Path]:
    """Run each notebook with its parameters. Return those that ran, in the report's order."""
    from aqlib.pipeline.execute import NotebookError, run_notebook
    from aqlib.pipeline.runner import report_progress

    pages = []
    for name, parameters in notebooks.items():
        path = directory / f"{name}.ipynb"
        try:
            with report_progress(STAGES[name]):
                run_notebook(name, {"params": params, "out": str(directory)} | parameters, path)
            pages.append(path)
        except InputError as error:
            if name != "33_warnings" or isinstance(error, NotebookError):
                raise
            # Data that cannot have a bulletin, such as data in UTC, still gets its scores.
            print(f"aq: warnings are not scored. {error}", file=sys.stderr)
    return sorted(pages, key=lambda page: page.stem == "30_forecaster")


def _insert_summary(path: Path, summary: str) -> None:
    """Put `summary` directly under the title of the notebook at `path`."""
    import nbformat

    notebook = nbformat.read(path, as_version=4)
    title, _, introduction = notebook.cells[0].source.partition("\n")
    notebook.cells[0].source = f"{title}\n\n**{summary}**\n{introduction}"
    nbformat.write(notebook, path)


def _publish_results(work_directory: Path, pages: list[Path], title: str, out: Path) -> None:
    """Build the report. Nothing in `out` is replaced until that has succeeded."""
    from aqlib.files import write_atomically
    from aqlib.pipeline.site import build_report

    with write_atomically(out / REPORT_DIRECTORY) as report_directory:
        build_report(pages, report_directory, title)
        for name in "tables", "figures":
            (work_directory / name).rename(report_directory / name)
        # File by file, so that the user's other files in the model's directory are kept.
        targets = {work_directory / "forecasts.parquet": out}
        targets |= dict.fromkeys((work_directory / "model").iterdir(), out / MODEL_DIRECTORY)
        for source, directory in targets.items():
            with write_atomically(directory / source.name) as path:
                source.rename(path)
