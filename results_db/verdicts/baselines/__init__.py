"""Cases held against their baselines: the speed-ups, which side moved, and where each leads."""
