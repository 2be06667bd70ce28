"""Whether a case gives the right output, and whether its figures can be believed. Needs NumPy."""
