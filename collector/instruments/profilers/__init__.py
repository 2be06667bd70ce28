"""Profilers: where one side's timed call spends its time."""
