"""Measurements of the judge. Run each with `python -m benchmarks.NAME`; docs/benchmarks.md has the figures."""
