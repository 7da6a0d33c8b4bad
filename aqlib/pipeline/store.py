"""The directory of finished jobs. A job is either stored completely or not at all."""

import json
import shutil
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from aqlib.errors import InputError
from aqlib.files import compute_sha256, read_csv, write_atomically, write_csv
from aqlib.pipeline.dependencies import (
    DigestCalculator,
    compute_digest,
    get_change_time,
    read_code_cells,
)
from aqlib.pipeline.execute import run_notebook
from aqlib.pipeline.plan import Job

MANIFEST, NOTEBOOK = "done.json", "notebook.ipynb"


@dataclass(frozen=True)
class Store:
    directory: Path
    project_directory: Path
    digests: DigestCalculator
    redraw: bool = False  # whether an edit to aqlib/plots/ also invalidates jobs that train

    def get_path(self, job: Job) -> Path:
        return self.directory / "jobs" / job.name

    def read_manifest(self, job: Job) -> dict[str, Any]:
        try:
            return json.loads((self.get_path(job) / MANIFEST).read_bytes())
        except OSError, ValueError:
            return {}

    def is_current(self, job: Job) -> bool:
        """Whether the job's dependencies and output files are as they were when it ran."""
        manifest = self.read_manifest(job)
        if not manifest.get("dependencies") or manifest["declared"] != self._digest_declared(job):
            return False
        ignores_plots = job.step.trains and not self.redraw
        return all(
            self.digests.digest_dependency(kind, key) == digest
            for kind, key, digest in manifest["dependencies"]
            if not (ignores_plots and self.digests.is_presentation(kind, key))
        ) and manifest["files"] == _compute_checksums(self.get_path(job))

    def has_stale_figures(self, job: Job) -> bool:
        return any(
            self.digests.is_presentation(kind, key)
            and self.digests.digest_dependency(kind, key) != digest
            for kind, key, digest in self.read_manifest(job)["dependencies"]
        )

    def run_job(self, job: Job, fork: bool = False) -> None:
        """Run the job in a temporary directory, and rename that once the outputs exist."""
        failed_path = self.directory / "failed" / f"{job.name}.ipynb"
        with write_atomically(self.get_path(job)) as out, tempfile.TemporaryDirectory() as scratch:
            out.mkdir()
            start_time, declared = get_change_time(out), self._digest_declared(job)
            parameters = job.parameters | {"params": dict(self.digests.settings), "out": str(out)}
            if job.step.tables:
                self.merge_tables(job.table_sources, Path(scratch))
                parameters["tables"] = scratch
            if job.model_source:
                parameters["model"] = str(self.get_path(job.model_source) / "model")
            trace_path = Path(scratch, "trace.json")
            try:
                run_notebook(
                    job.notebook,
                    parameters,
                    out / NOTEBOOK,
                    self.digests.workspace,
                    trace_path,
                    fork,
                )
                if missing := [name for name in job.outputs if not (out / name).exists()]:
                    raise InputError(f"It did not write its declared {', '.join(missing)}.")
            except InputError as error:
                if not (out / NOTEBOOK).exists():
                    raise
                failed_path.parent.mkdir(exist_ok=True)
                shutil.move(out / NOTEBOOK, failed_path)
                cell = "".join(f" ({note})" for note in getattr(error, "__notes__", []))
                raise InputError(
                    f"{error}{cell}\n  The notebook is kept at {failed_path}"
                ) from None
            # Staged data and merged tables are covered by their own digests.
            ignored = (*self.directory.glob("data/*.*"), out.parent, Path(scratch))
            observed = self.digests.resolve_trace(json.loads(trace_path.read_bytes()), ignored)
            manifest = {
                "declared": declared,
                "dependencies": [
                    [kind, key, self._digest_observed(kind, key, start_time)]
                    for kind, key in sorted(observed)
                ],
                "files": _compute_checksums(out),
            }
            (out / MANIFEST).write_text(json.dumps(manifest))
        failed_path.unlink(missing_ok=True)

    def merge_tables(self, jobs: list[Job], directory: Path) -> None:
        """Concatenate the jobs' tables by name, without repeated rows such as persistence's."""
        parts = defaultdict(list)
        for job in jobs:
            for path in sorted(self.get_path(job).glob("tables/*.csv")):
                parts[path.name].append(read_csv(path))
        for name, tables in parts.items():
            write_csv(pd.concat(tables).drop_duplicates(), directory / name)

    def collect_results(self, jobs: list[Job]) -> None:
        """Write the whole study's `tables/` and `figures/` at the top of the store."""
        recorded = [job for job in jobs if job.step.recorded]
        with write_atomically(self.directory / "tables") as tables:
            tables.mkdir()
            self.merge_tables(recorded, tables)
        with write_atomically(self.directory / "figures") as figures:
            figures.mkdir()
            for job in recorded:
                for path in self.get_path(job).glob("figures/*.png"):
                    shutil.copy(path, figures)

    def remove_partial_outputs(self) -> None:
        """Remove what a killed run left behind. The caller holds the lock."""
        for path in [*self.directory.glob(".partial-*"), *self.directory.glob("*/.partial-*")]:
            shutil.rmtree(path, ignore_errors=True)

    def _digest_declared(self, job: Job) -> str:
        """Digest the job's code, parameters, declared files and prerequisites' results."""
        path = self.project_directory / "notebooks" / f"{job.notebook}.ipynb"
        overridden = [*job.parameters, "params", "out"]
        overridden += ["tables"] * bool(job.step.tables) + ["model"] * bool(job.model_source)
        code = read_code_cells(path, overridden=overridden)
        files = {
            str(file): compute_sha256(file)
            for pattern in job.step.inputs
            for file in self.project_directory.glob(pattern)
            if file.is_file()
        }
        results = [
            (source.name, name, checksum)
            for source in job.prerequisites
            for name, checksum in self.read_manifest(source).get("files", {}).items()
            if name.startswith("model/" if source is job.model_source else "tables/")
        ]
        declared = [code, job.parameters, job.outputs, files, sorted(results)]
        return compute_digest([sys.version_info[:2], *declared])

    def _digest_observed(self, kind: str, key: str, start_time: int) -> str:
        is_file = kind in ("file", "model_cells")
        if is_file and get_change_time(self.digests.workspace / key) > start_time:
            return "changed while the job ran"
        return self.digests.digest_dependency(kind, key)


def _compute_checksums(directory: Path) -> dict[str, str]:
    files = (path for path in directory.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(directory).as_posix(): compute_sha256(path) for path in files}
