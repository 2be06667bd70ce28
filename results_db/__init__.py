"""Record types, the DuckDB store and queries on it. Imports nothing else of kerneltrend."""
