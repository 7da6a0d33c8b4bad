"""`aq inspect`."""

import aqlib
from aqlib.cli.reading import Files, ReadFlags, get_read_options


def run_command(files: Files, /, *, read: ReadFlags | None = None) -> None:
    """Show how your monitoring files are read: columns, units, zone, and what was left out."""
    _, report = aqlib.inspect(*files, **get_read_options(read))
    print(report)
