"""Cluster runs: the same work timed on every rank, to find the slow nodes."""
