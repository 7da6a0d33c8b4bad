"""Expand the pipeline's steps into jobs, each with the jobs that it depends on."""

from dataclasses import dataclass, field
from fnmatch import fnmatch
from typing import Any

from aqlib.errors import InputError
from aqlib.files import make_slug
from aqlib.params import Study
from aqlib.pipeline.definition import USER_MODELS, Step
from aqlib.pipeline.inputs import StagedInputs


@dataclass(eq=False)
class Job:
    """One execution of a notebook."""

    notebook: str
    step: Step
    parameters: dict[str, Any] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)
    table_sources: list[Job] = field(default_factory=list)
    model_source: Job | None = None

    @property
    def station(self) -> str | None:
        return self.parameters.get("station")

    @property
    def dataset(self) -> str | None:
        return self.parameters.get("dataset")

    @property
    def name(self) -> str:
        """The job's directory under `jobs/`."""
        parts = [self.notebook, self.station and make_slug(self.station), self.dataset]
        return "-".join(filter(None, parts))

    @property
    def prerequisites(self) -> list[Job]:
        return self.table_sources + ([self.model_source] if self.model_source else [])

    def __str__(self) -> str:
        return " ".join(filter(None, [self.notebook, self.station, self.dataset]))


def plan_jobs(steps: dict[str, Step], study: Study, inputs: StagedInputs) -> list[Job]:
    """List the jobs in dependency order: a step can depend only on steps above it."""
    jobs: list[Job] = []
    for name, step in steps.items():
        if name in study.your_models:
            continue  # it runs for every station, under `your_models`
        model_source = next((job for job in jobs if job.notebook == step.model), None)
        if step.model and not model_source:
            raise InputError(
                f"params/pipeline.yml: {name} has `model: {step.model}`, which must be listed "
                "above it and run under the same conditions."
            )
        outputs = _expand_names(step.outputs, study)
        table_sources = _find_table_sources(_expand_names(step.tables, study), jobs)
        for notebook in study.your_models if name == USER_MODELS else [name]:
            for parameters in _list_parameters(step, inputs):
                job = Job(notebook, step, parameters, outputs, model_source=model_source)
                job.table_sources = [
                    source
                    for source in table_sources
                    if not (job.station and source.station) or source.station == job.station
                ]
                jobs.append(job)
    return jobs


def _expand_names(names: list[str], study: Study) -> list[str]:
    return [name.replace("{score_table}", study.score_table) for name in names]


def _find_table_sources(tables: list[str], jobs: list[Job]) -> list[Job]:
    patterns = [f"tables/{name}.csv" for name in tables]
    return [
        job
        for job in jobs
        if job.step.recorded
        and any(fnmatch(output, pattern) for output in job.outputs for pattern in patterns)
    ]


def _list_parameters(step: Step, inputs: StagedInputs) -> list[dict[str, Any]]:
    if step.for_each is None:
        return [step.parameters]
    datasets = [name for name in step.datasets if name in inputs.digests]
    values = inputs.stations if step.for_each == "station" else datasets
    return [step.parameters | {step.for_each: value} for value in values]
