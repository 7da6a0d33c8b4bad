"""A whole run: validate the settings, stage the data, run the jobs and build the site."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from aqlib.data import sources
from aqlib.errors import DatasetUnavailableError, InputError
from aqlib.metadata import Dataset
from aqlib.params import Study, check_names, load_study
from aqlib.paths import get_project_directory, get_workspace
from aqlib.pipeline import pages, reference_results, runner
from aqlib.pipeline.definition import Condition, load_pipeline
from aqlib.pipeline.dependencies import DigestCalculator
from aqlib.pipeline.inputs import stage_inputs
from aqlib.pipeline.plan import plan_jobs
from aqlib.pipeline.run import Run
from aqlib.pipeline.store import Store


def reproduce_study(
    params_file: Path | None,
    stations: list[str],
    worker_count: int,
    scheduler: str | None,
    *,
    redraw: bool = False,
) -> None:
    """Run the jobs that are not current, and build the site."""
    start_time = time.monotonic()
    default_file = get_project_directory() / "params" / "study.yml"
    if params_file and params_file.resolve() == default_file.resolve():
        params_file = None
    with _open_run(params_file, stations, redraw=redraw) as run:
        pool = (
            runner.connect_dask_workers(scheduler)
            if scheduler
            else runner.start_local_workers(worker_count)
        )
        with pool as workers:
            failures = runner.run_jobs(run.jobs, run.store, workers)
        if failures:
            advice = "Finished jobs are kept: fix the cause and run again."
            raise InputError("\n".join([f"{len(failures)} failed.", *failures, advice]))
        if stale_count := sum(map(run.store.has_stale_figures, run.jobs)):
            print(
                f"aqlib/plots/ changed, and {stale_count} jobs that train keep their old figures. "
                "To rerun them: make reproduce REDRAW=1, or aq reproduce --redraw."
            )
        run.store.collect_results(run.jobs)
        site = (run.store.directory if params_file else get_workspace() / "reports") / "site"
        pages.build_study_site(run, site, worker_count)
        duration = runner.format_duration(time.monotonic() - start_time)
        print(f"Done in {duration}. Open {site / 'index.html'}")
        if run.study.kind == "papers":
            print(reference_results.compare_tables(run.store.directory / "tables"))
        elif run.study.simulated:
            print("This run used simulated data, so it is not compared with the reference results.")


def record_study() -> None:
    """Make the last run the reference results, if it is complete and current."""
    if get_project_directory() != get_workspace():
        raise InputError("There is no project here to record into. `aq init DIR` creates one.")
    with _open_run(None, [], redraw=True, allow_simulation=False) as run:
        study = run.study
        if study.kind != "papers" or study.stations or study.pollutants:
            raise InputError("Only the whole published study can be recorded.")
        if (
            missing := set(run.pipeline.required_datasets)
            - run.store.digests.dataset_digests.keys()
        ):
            raise InputError(
                f"The reference results need these data sets: {', '.join(sorted(missing))}."
            )
        current = runner.find_current_jobs(run.jobs, run.store)
        if stale := [job for job in run.jobs if job not in current]:
            raise InputError(
                f"{len(stale)} jobs are missing or out of date, such as {stale[0]}. "
                "Run `make reproduce REDRAW=1` first."
            )
        run.store.collect_results(run.jobs)
        reference_results.write_reference_results(run)


@contextmanager
def _open_run(
    params_file: Path | None, stations: list[str], *, redraw: bool, allow_simulation: bool = True
) -> Iterator[Run]:
    """Stage the data and plan the jobs, holding the lock on the run's directory."""
    study = load_study(params_file)
    pipeline = load_pipeline(study)
    study.stations = stations or study.stations
    is_partial = bool(stations) or (study.kind == "papers" and bool(study.stations))
    try:
        data = sources.load_dataset(study)
    except DatasetUnavailableError as reason:
        if not allow_simulation:
            raise
        study, data = _fall_back_to_simulation(study, is_partial, reason)
    conditions: dict[Condition, bool] = {
        "papers": study.kind == "papers",
        "all_stations": not is_partial,
        "all_pollutants": not study.pollutants,
        "local_time": not data.metadata.utc_only,
    }
    satisfied = {name for name, is_true in conditions.items() if is_true}
    steps = pipeline.select_steps(satisfied)
    name = f"own/{params_file.stem.lstrip('.')}" if params_file else study.kind
    directory = get_workspace() / "artifacts" / name
    directory.mkdir(parents=True, exist_ok=True)
    with _acquire_lock(directory):
        datasets = dict.fromkeys(name for step in steps.values() for name in step.datasets)
        inputs = stage_inputs(study, data, datasets, directory / "data")
        notes = inputs.notes + (data.metadata.assumptions if study.kind == "own" else [])
        del data
        if skipped := pipeline.select_steps(satisfied | {"local_time"}).keys() - steps.keys():
            notes.append(
                f"Not run: {', '.join(sorted(skipped))}, for lack of local time. "
                "Set `timezone` under `read`."
            )
        if is_partial:
            notes.append("Only the chosen stations' notebooks run: no forecaster or bulletin.")
        for note in notes:
            print(note)
        settings = study.model_dump(mode="json") | {"prepared": str(directory / "data")}
        digests = DigestCalculator(get_workspace(), settings, inputs.digests)
        store = Store(directory, get_project_directory(), digests, redraw)
        store.remove_partial_outputs()
        yield Run(study, pipeline, plan_jobs(steps, study, inputs), store, notes)


def _fall_back_to_simulation(
    study: Study, is_partial: bool, reason: Exception
) -> tuple[Study, Dataset]:
    check_names(study.stations, sources.list_beijing_stations(), "station")
    print(f"{reason}\nRunning on a SIMULATED network instead. It judges no paper.", flush=True)
    settings = study.model_dump(include={"pollutants", "seed", "your_models"})
    study = load_study(settings | {"simulated": True, "stations": ["Simulated 1"] * is_partial})
    return study, sources.load_dataset(study)


@contextmanager
def _acquire_lock(directory: Path) -> Iterator[None]:
    lock = FileLock(directory / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Another run is using {directory}. Waiting for it to end.", flush=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
