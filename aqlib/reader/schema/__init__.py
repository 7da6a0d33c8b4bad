"""Stage 2: grids to `sheets`, sheets to `tables`, and a table to its `columns`' roles."""
