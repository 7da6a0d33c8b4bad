"""Reads monitoring exports as they were downloaded. docs/your-data.md has the rules.

`pipeline` runs four stages. Each returns a value and a log, and mutates nothing:

1. `io`: paths, archives and DataFrames to grids of text cells.
2. `schema`: grids to tables, with a role for each column, checked against its values.
3. `parse`: a table to each station's timestamps and values, in aqlib's units.
4. `assemble`: all stations' parts to one DataFrame, with its metadata.
"""

import lazy_loader

# Lazy, so that the command line can list `Options` without importing pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
