"""Telling a machine's changing speed from the code's."""
