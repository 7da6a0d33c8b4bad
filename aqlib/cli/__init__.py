"""The `aq` command. Each subcommand is a module that imports heavy libraries only when run."""

import errno
import io
import sys
from importlib import import_module

from cyclopts import App, CycloptsError, Parameter

from aqlib.errors import InputError
from aqlib.startup import reduce_import_time

SUBCOMMANDS = (
    "reproduce",
    "record",
    "init",
    "inspect",
    "simulate",
    "backtest",
    "score",
    "forecast",
)
DISK_FULL = (
    "There is no space left on the disk that holds the output or the temporary directory. "
    "Free some and run again: no partial output is kept."
)


def create_app() -> App:
    app = App(
        "aq",
        help="Hourly air-pollution forecasting.",
        help_format="plaintext",
        default_parameter=Parameter(
            negative=(), show_default=False, json_dict=False, json_list=False
        ),
        exit_on_error=False,
        print_error=False,
        suppress_keyboard_interrupt=False,
        result_action="return_int_as_exit_code_else_zero",
    )
    for index, name in enumerate(SUBCOMMANDS):
        app.command(import_module(f"aqlib.cli.{name}").run_command, name=name, sort_key=index)
    return app


def main(arguments: list[str] | None = None) -> int:
    """Run a subcommand. The exit code is 1 for invalid input and 2 for invalid usage."""
    reduce_import_time()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # µg/m³ on an ASCII terminal
    try:
        return create_app()(arguments)
    except CycloptsError as error:
        error.verbose = False
        print(f"aq: {error}", file=sys.stderr)
        return 2
    except (InputError, OSError) as error:
        is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        print(f"aq: {DISK_FULL if is_full else error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("aq: interrupted.", file=sys.stderr)
        return 130
