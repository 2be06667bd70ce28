"""Suites of our own Python kernels, run in workers that need only NumPy."""
