"""The `roofline` suite: the bandwidth and the arithmetic rates that a machine can attain."""
