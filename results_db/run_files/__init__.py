"""Run files: immutable Parquet files, which carry runs from one store to another."""
