"""Measurements of structgen, alone and beside its peers. Run as `python -m benchmarks.NAME`."""
