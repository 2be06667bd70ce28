"""Other systems that kerneltrend talks to."""
