"""Measurements of speed, memory and coding loss. Run `python -m benchmarks --help`."""
