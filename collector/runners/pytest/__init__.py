"""Tests that were written for pytest-benchmark or pytest-codspeed."""
