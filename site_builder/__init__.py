"""Turns stored results into a static site. It never measures, and never calls git."""
