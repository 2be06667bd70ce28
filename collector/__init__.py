"""Produces records: the kernel API, backends, timing, workers, suites, importers and git."""
