"""Benchmarks of speed and quality; see docs/benchmarks.md."""
