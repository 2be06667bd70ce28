"""Suites of our own Python kernels."""
