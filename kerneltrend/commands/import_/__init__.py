"""`import`: bringing result files into the store."""
