"""The process in which kernels run. It imports neither DuckDB, pandas nor Plotly."""
