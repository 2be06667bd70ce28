"""The data files that the pages' scripts load."""
