"""How every kind of suite is measured: selection, rounds, sampling, checks and pairing."""
