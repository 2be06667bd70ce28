"""The places where run files are shared."""
