"""Stage 1: paths and DataFrames to grids of text cells (`files`, then `grids`)."""
