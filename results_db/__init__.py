"""Results, their store and the verdicts on them. Imports nothing else of kerneltrend."""
