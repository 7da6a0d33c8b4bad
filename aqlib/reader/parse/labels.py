"""Columns of labels: those given once for a block of rows, and those that reveal stations."""

from dataclasses import replace
from shlex import quote

import numpy as np
import pandas as pd

from aqlib.constants import POLLUTANTS
from aqlib.data.quality import infer_cadence
from aqlib.reader.parse.timestamps import HOUR_SECONDS
from aqlib.reader.report import Log, Note
from aqlib.reader.schema.columns import DATE_PARTS, Schema
from aqlib.reader.schema.headers import TIME_ROLES
from aqlib.reader.schema.tables import Column, Table
from aqlib.text_formatting import format_truncated_list


def fill_blank_cells(table: Table, schema: Schema) -> tuple[Table, Log]:
    """Fill a date or a name from its block's first row, and a reading from its continuations."""
    times = [i for role in (*TIME_ROLES, *DATE_PARTS) for i in schema.roles.get(role, [])]
    names = [i for role in ("station", "parameter") for i in schema.roles.get(role, [])]
    sparse = [index for index in times + names if (table.get_column(index).texts == "").any()]
    rows = np.flatnonzero(np.any([table.is_filled(i) for i in times if sparse], axis=0))
    filled = {}
    for index in sparse if len(rows) else []:
        column, is_head = table.get_column(index), table.is_filled(index)[rows]
        if is_head.mean() > 0.5:
            continue
        if index in times and column.texts.str.contains(r"[1-9]\d?:\d\d|:0?[1-9]").any():
            continue  # a time of day belongs to its own row
        is_first = np.diff(table.sheet_indices[rows], prepend=-1) != 0
        is_repeat = (np.diff(column.codes[rows], prepend=-1) == 0) & is_head & ~is_first
        if is_head[is_first].all() and not is_repeat.any():
            codes = column.codes.copy()
            codes[rows] = codes[rows[is_head]][np.cumsum(is_head) - 1]
            filled[index] = Column(column.texts, codes)
    log = Log(Note("Note", f"a blank {table.get_heading(i)} repeats the one above") for i in filled)
    for measure in [measure for measure in schema.measures if measure.continuations]:
        filled[measure.column] = table.join_columns([measure.column, *measure.continuations], "")
    return replace(table, get_column=lambda i: filled.get(i) or table.get_column(i)), log


def check_hidden_stations(
    table: Table, indices: list[int], rows: pd.DataFrame, is_named: bool
) -> None:
    """Refuse one station's rows if the labels in an unused column split them into several."""
    for index in indices:
        column, name = table.get_column(index), table.get_heading(index)
        codes = column.codes[rows["row"]]
        if codes.min() == codes.max():
            continue
        labelled = rows.assign(label=codes)[(column.texts != "").to_numpy()[codes]]
        for variable in rows.columns.intersection(POLLUTANTS):
            for _, own in labelled[labelled[variable].notna()].groupby("instrument"):
                own = own[["row", "time", "label", variable]].rename(columns={variable: "value"})
                own = own.sort_values(["time", "row"])
                if found := _find_stations(table, index, own, is_named):
                    raise table.make_error(
                        f"the column {name} ({format_truncated_list(column.texts[found])}) seems "
                        f"to tell stations apart. Give --columns {quote(f'station={name}')}, or "
                        "`ignore` the column if they are one series."
                    )


def _find_stations(table: Table, index: int, rows: pd.DataFrame, is_named: bool) -> list[int]:
    """Find the labels that behave like stations, in one pollutant's `rows` in order of time."""
    texts = table.get_column(index).texts
    is_location = not is_named and table.parser.is_location(table.header[index])
    # Integers may count minutes or weekdays, so the readings must differ with them too.
    if texts[:50].str.fullmatch(r"\d*").all() and not is_location and not _has_level_jumps(rows):
        return []
    if (found := _find_interleaved(rows)) or table.options.duplicates:
        return found
    rows = rows.drop_duplicates("time")  # those that share a timestamp are judged when merged
    labels = sorted(rows["label"].unique())
    if len(labels) < 2 or is_location:
        return labels * (len(labels) > 1)
    is_clock = texts[labels].str.contains(r"(?i)\d:\d\d|\d ?[ap]m").any()
    # Labels such as `Good` and `Moderate` cut the readings into adjoining ranges.
    ranges = rows.groupby("label")["value"].agg(["min", "max"])
    low, high = ranges.sort_values(["min", "max"]).to_numpy().T
    is_category = (low[1:] >= high[:-1]).all() and low[1] - high[0] < (high - low)[:2].max() / 2
    if is_clock or is_category or len(labels) > len(rows) / 3:
        return []
    # The file lists one label after another, each over the same period.
    in_file_order = rows.sort_values("row", kind="stable")["label"]
    change_count = np.count_nonzero(np.diff(in_file_order))
    is_blocked = np.count_nonzero(np.diff(rows["label"])) > 3 * change_count
    return labels if is_blocked or _is_shuffled(rows) else []


def _is_shuffled(rows: pd.DataFrame) -> bool:
    """Check whether labels change at random, with no one sampling interval or level in common."""
    repeat_rate = np.mean(np.diff(rows["label"]) == 0)
    chance_rate = (rows["label"].value_counts(normalize=True) ** 2).sum()
    max_repeat_rate = 1.2 * chance_rate + 0.5 / len(rows) ** 0.5
    if len(rows) < 20 or chance_rate > 0.8 or repeat_rate > max_repeat_rate:
        return False
    steps = np.diff(rows["time"].astype(np.int64))
    usual = infer_cadence(rows["time"]).total_seconds()
    is_irregular = np.mean(np.abs(steps - usual) < 0.25 * usual) < 0.35
    return bool(usual <= 3 * HOUR_SECONDS and (is_irregular or _has_level_jumps(rows)))


def _has_level_jumps(rows: pd.DataFrame) -> bool:
    """Check whether the readings vary far more from row to row than within each label."""
    within = rows.groupby("label")["value"].diff()
    return bool(rows["value"].diff().abs().sum() > 2 * within.abs().sum())


def _find_interleaved(rows: pd.DataFrame) -> list[int]:
    """Find the labels that keep their sampling interval while other labels' rows fall in between.

    A category, a weekday or a flag replaces a row instead, which makes that step longer.
    """
    labels, seconds = rows["label"].to_numpy(), rows["time"].to_numpy().astype(np.int64)
    positions = pd.DataFrame({"second": seconds, "rank": pd.factorize(seconds)[0]})
    steps = positions.groupby(labels).diff()
    usual = steps["second"].groupby(labels).transform("median")
    is_regular = (steps["second"] - usual).abs() < 0.25 * usual
    # Labels that recur more slowly may be a cycle, unless the readings jump with them.
    is_regular &= usual <= (6 if _has_level_jumps(rows) else 1.1) * HOUR_SECONDS
    skips_rows = (steps["rank"] > 1).to_numpy()
    counts = is_regular[skips_rows].groupby(labels[skips_rows]).agg(["sum", "mean"])
    found = counts.index[(counts["sum"] >= 3) & (counts["mean"] >= 0.7)].tolist()
    return found if len(found) > 1 and np.isin(labels, found).mean() > 0.5 else []
