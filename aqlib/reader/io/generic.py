"""Any table as people save it, with no interpretation of its cells."""

import os
from collections.abc import Collection, Iterable

import pandas as pd

from aqlib.errors import InputError
from aqlib.reader.io.grids import HEAD_ROW_COUNT, read_files
from aqlib.reader.options import Options
from aqlib.reader.report import Count


def read_table(path: str | os.PathLike[str], columns: Collection[str]) -> pd.DataFrame:
    """Read a CSV, Excel or Parquet table with any separator, encoding or title.

    Parameters
    ----------
    path
        The file. Of several worksheets, the first is read.
    columns
        Expected column names, in lower case. The row with the most of them is the header.

    Returns
    -------
    pandas.DataFrame
        The rows below the header that are not blank, as text. Blank cells are missing.
    """

    def count_names(row: Iterable[object]) -> int:
        return sum(str(cell).strip().lower() in columns for cell in row)

    options = Options.from_keywords({})
    file = next(read_files([path], options, lambda rows: max(map(count_names, rows))))
    if not (file.grids and file.grids[0].cells.num_rows):
        raise InputError(f"{path} is {file.other_format or 'empty'}; expected a table.")
    if Count(None, "cut short", 1) in file.log:
        raise InputError(f"{path} is cut short. Write it again, or delete its last row.")
    cells, header = file.grids[0].cells.to_pandas().replace("", None), file.grids[0].header
    if header is None:
        top = int(cells.head(HEAD_ROW_COUNT).apply(count_names, axis=1).argmax())
        cells = cells[top:].dropna(how="all", axis=1)
        cells, header = cells[1:], list(cells.iloc[0])
    return cells.set_axis(header, axis=1).dropna(how="all").reset_index(drop=True)
