"""Errors that reach the user as one line and an exit status, never as a traceback."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """Bad usage or input. The message names the cause and what to do."""

    exit_status = 2


class BadOption(UserError):
    """The fault is on the command line, not in the suite or its commit."""


class FindingError(UserError):
    """The measured code or hardware failed, and the job cannot go on."""

    exit_status = 1


class UnavailableError(UserError):
    """Something needed is unavailable: no GPU, a busy store, a full disk."""

    exit_status = 3


def unknown_name(what: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a misspelt name, with the nearest right one."""
    names = list(dict.fromkeys(known))
    by_lower_case = {each.lower(): each for each in names}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.5)
    hint = f"; did you mean {by_lower_case[nearest[0]]!r}?" if nearest else "."
    listed = ", ".join(names[:40]) + (", …" if len(names) > 40 else "")
    return UserError(f"unknown {what} {name!r}{hint} Known: {listed or 'none'}")
