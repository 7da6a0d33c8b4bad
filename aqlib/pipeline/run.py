"""Everything that describes one run of the pipeline."""

from dataclasses import dataclass

from aqlib.params import Study
from aqlib.pipeline.definition import Pipeline
from aqlib.pipeline.plan import Job
from aqlib.pipeline.store import Store


@dataclass(frozen=True)
class Run:
    study: Study
    pipeline: Pipeline
    jobs: list[Job]
    store: Store
    notes: list[str]  # what was assumed or skipped
