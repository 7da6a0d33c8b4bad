"""`aq init`."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from aqlib.errors import InputError
from aqlib.paths import get_bundled_directory

SUBDIRECTORIES = ("notebooks", "reports", "params")


def run_command(directory: Annotated[Path, Parameter(name="DIR")], /) -> None:
    """Copy the notebooks, the params and the reference results into DIR, for editing."""
    from aqlib.files import write_atomically

    if existing := [name for name in SUBDIRECTORIES if (directory / name).exists()]:
        raise InputError(f"{directory / existing[0]} exists. Choose another directory.")
    ignore = shutil.ignore_patterns("site", ".*")
    # Nothing is renamed into place until all is copied, so a retry after a full disk works.
    with ExitStack() as stack:
        for name in SUBDIRECTORIES:
            source = get_bundled_directory() / name
            target = stack.enter_context(write_atomically(directory / name))
            try:
                shutil.copytree(source, target, ignore=ignore, copy_function=shutil.copyfile)
            except shutil.Error as error:
                (_, _, reason), *_ = error.args[0]
                raise InputError(f"Cannot write {directory}: {reason}") from None
    print(f"Created {directory}. Inside it, `aq` uses these notebooks and params.")
