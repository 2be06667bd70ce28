"""Reading kerneltrend.toml."""
