"""Stage 3: a table to each station's `parts`, through `times`, `values` and `zones`."""
