"""Records, names, metrics, units and errors. No I/O."""
