"""Stage 4: parts to `stations`, and stations with their `weather` to one `dataset`."""
