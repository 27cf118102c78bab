"""Benchmarks. Each has a script in scripts/."""
