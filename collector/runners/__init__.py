"""One package for each kind of suite."""
