"""Finding the steps and drifts in one series."""
