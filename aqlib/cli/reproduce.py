"""`aq reproduce`."""

import os
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from aqlib.errors import InputError


def run_command(
    *,
    stations: Annotated[tuple[str, ...], Parameter(consume_multiple=1, metavar="NAME")] = (),
    params: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    jobs: Annotated[int | None, Parameter(validator=validators.Number(gte=1), metavar="N")] = None,
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None,
    redraw: bool = False,
) -> None:
    """Run the study and build its site. Finished jobs are kept, and rerun only after an edit.

    Parameters
    ----------
    stations
        run only these stations and their comparison
    params
        settings that override params/study.yml, or name your own data
    jobs
        notebooks to run at once (default: one for each core)
    scheduler
        send the jobs to this Dask scheduler
    redraw
        after an edit to aqlib/plots/, also rerun the notebooks that train
    """
    from aqlib.pipeline.reproduce import reproduce_study

    worker_count = jobs or os.process_cpu_count() or 1
    try:
        reproduce_study(params, list(stations), worker_count, scheduler, redraw=redraw)
    except InputError as error:
        if any(repr(word) in str(error) and f"'{word} " in str(error) for word in stations):
            hint = 'For a name with a space, run aq reproduce --stations "A B".'
            raise InputError(f"{error} {hint}") from None
        raise
