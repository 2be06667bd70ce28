"""Run files: immutable Parquet files, in which runs travel from store to store."""
