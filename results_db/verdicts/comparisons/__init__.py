"""Two sides, with a verdict for each series."""
