"""Produces records: the kernel API, backends, timing, workers, suites, importers and git."""

from typing import Any


def registered(name: str) -> Any:
    """What "module:attribute" names. A worker may have our packages under other names, which
    only `__import__` knows.
    """
    module, _, attribute = name.partition(":")
    return getattr(__import__(module, fromlist=[attribute]), attribute)
