"""Command suites: any program that does its own timing, or whose wall time is the result."""
