"""Run the study's notebooks as cached jobs, and build the site. `reproduce.py` is the entry point.

definition (params/pipeline.yml) → inputs (stage the data) → plan (jobs) → runner, which executes
each job that the store lacks → pages (the site) → reference_results (compare or record).

`tracing` runs in each job's kernel and observes what it reads; `dependencies` turns that into
digests, which decide whether a stored job is current.
"""
