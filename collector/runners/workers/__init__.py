"""The processes that measure Python code, whatever kind of suite names its cases."""
