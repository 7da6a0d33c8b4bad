"""`aq record`."""


def run_command() -> None:
    """Make the last complete run the reference results, in reports/ and the notebooks."""
    from aqlib.pipeline.reproduce import record_study

    record_study()
