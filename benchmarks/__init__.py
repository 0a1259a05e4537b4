"""Benchmarks. From the root of the repository: `python -m benchmarks`, or `benchmarks.NAME`."""
