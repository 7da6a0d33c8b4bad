"""The log that each stage returns, and the report that is built from it."""

import textwrap
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from aqlib.data import quality
from aqlib.metadata import Dataset, Metadata
from aqlib.text_formatting import format_truncated_list

TOPICS = ("Files", "Encoding", "Layout", "Time", "Dates", "Timestamps", "Clock", "Zone", "Columns",
          "Ignored", "Units", "Weather", "Duplicates", "Note")  # fmt: skip
MAX_LINE_COUNT = 30  # under one topic


class Note(NamedTuple):
    """An inference. An assumption is one that the input does not confirm, or an omission."""

    topic: str
    text: str
    is_assumption: bool = False


class Count(NamedTuple):
    """The number of a variable's cells, or of rows if `variable` is None, with one outcome."""

    variable: str | None
    outcome: str
    size: int | np.integer


class RowSet(NamedTuple):
    """Rows with one outcome. A row that feeds several stations is kept if any keeps it."""

    outcome: str
    indices: np.ndarray


Log = list[Note | Count | RowSet]


@dataclass(frozen=True, repr=False)
class Report:
    """What the reader inferred, by topic (`facts`). It prints as `aq inspect` does.

    `rows` counts the rows below the headers: read = kept + each reason for dropping one.
    `values` does the same for each variable's cells.
    """

    readings: pd.DataFrame
    metadata: Metadata
    facts: dict[str, list[str]]
    rows: dict[str, int]
    values: dict[str, Counter[str]]

    def __repr__(self) -> str:
        values = [f"{name}: {_format_counts(own, 'valid')}" for name, own in self.values.items()]
        sections = self.facts | {"Rows": [_format_counts(self.rows, "kept")], "Values": values}
        wrapper = textwrap.TextWrapper(120, subsequent_indent=" " * 17, break_on_hyphens=False)
        lines = []
        for topic, texts in (sections | _describe_quality(self.readings)).items():
            for index, text in enumerate(_truncate_lines(texts, MAX_LINE_COUNT)):
                lines += wrapper.wrap(f"{'' if index else topic:<15}{text}") if text else []
        return "\n".join(lines)


def build_report(dataset: Dataset, log: Log) -> Report:
    notes = list(dict.fromkeys(entry for entry in log if isinstance(entry, Note)))
    facts = {topic: [note.text for note in notes if note.topic == topic] for topic in TOPICS}
    facts["Files"] = [format_truncated_list(facts["Files"], 6)]
    counts = sum_counts(log)
    rows = Counter({"read": 0, "kept": 0}, **counts.get(None, {}))
    is_counted = np.zeros(rows["read"], bool)
    row_sets = [entry for entry in log if isinstance(entry, RowSet)]
    for outcome, indices in sorted(row_sets, key=lambda entry: entry.outcome != "kept"):
        rows[outcome] += len(pd.unique(indices[~is_counted[indices]]))
        is_counted[indices] = True
    assumptions = _truncate_lines([note.text for note in notes if note.is_assumption], 15)
    metadata = replace(dataset.metadata, assumptions=assumptions)
    values = {variable: own for variable, own in counts.items() if variable}
    return Report(dataset.readings, metadata, facts, dict(+rows), values)


def sum_counts(log: Log) -> dict[str | None, Counter[str]]:
    counts: dict[str | None, Counter[str]] = defaultdict(Counter)
    for entry in log:
        if isinstance(entry, Count):
            counts[entry.variable][entry.outcome] += int(entry.size)
    return dict(counts)


def _truncate_lines(lines: list[str], max_count: int) -> list[str]:
    return lines[:max_count] + [f"and {len(lines) - max_count:,} more"] * (len(lines) > max_count)


def _format_counts(counts: dict[str, int], kept: str) -> str:
    dropped = {name: count for name, count in counts.items() if name not in ("read", kept)}
    reasons = ", ".join(f"{count:,} {name}" for name, count in dropped.items() if count)
    text = f"{counts['read']:,} read = {counts[kept]:,} {kept} + {sum(dropped.values()):,} dropped"
    return f"{text} ({reasons})" if reasons else text


def _describe_quality(readings: pd.DataFrame) -> dict[str, list[str]]:
    def describe_runs(runs: pd.DataFrame) -> list[str]:
        return [
            f"{run.station} {run.variable}: {run.hours:,} h from {run.start:%Y-%m-%d %H:%M}"
            + (f" at {run.value:g}" if "value" in runs else "")
            for run in runs.head(5).itertuples()
        ] or ["none"]

    levels = [
        f"{name}: mean {values.mean():.4g}, from {values.min():g} to {values.max():g}"
        for name, values in readings.iloc[:, 2:].items()
    ]
    spans = [
        f"{name}: {times.min():%Y-%m-%d %H:%M} to {times.max():%Y-%m-%d %H:%M}, "
        f"{len(times):,} rows, {quality.format_cadence(quality.infer_cadence(times))}"
        for name, times in readings.groupby("station", sort=False)["time"]
    ]
    shares = [
        f"{name}: " + ", ".join(f"{row.variable} {row.capture:.1%}" for row in own.itertuples())
        for name, own in quality.capture(readings).query("valid > 0").groupby("station")
    ]
    first, last = readings["time"].agg(["min", "max"])
    period = f"the share of hours with a reading from {first:%Y-%m-%d} to {last:%Y-%m-%d}"
    return {
        "Levels": levels,
        "Span": spans,
        "Capture": [period, *shares],
        "Longest gaps": describe_runs(quality.gaps(readings)),
        "Stuck sensors": describe_runs(quality.stuck(readings)),
    }
