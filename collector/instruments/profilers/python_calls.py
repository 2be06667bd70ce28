"""How often Python functions call each other in one call, by cProfile."""

import cProfile
import inspect
import json
import re
from pathlib import Path
from types import CodeType
from typing import Any

from collector.backends.timers import Call
from collector.instruments.profilers.own_code import OwnCode
from collector.instruments.profilers.symbols import COMPREHENSION
from results_db.model.profiles import Stacks

_FILE = "calls.json"
_RESUMES = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_METHOD = re.compile(r"<method '(\w+)' of '(?:[\w.]*\.)?(\w+)' objects>")
_FUNCTION = re.compile(r"<built-in method (?:builtins\.)?([\w.]+)>")


def record_calls(run: Call, folder: Path) -> None:
    def outermost() -> None:
        run()

    profile = cProfile.Profile()
    profile.runcall(outermost)
    entries: list[Any] = profile.getstats()
    whole = next(each for each in entries if each.code is outermost.__code__)
    rows = [
        [
            None if caller is whole else _named(caller.code),
            _named(each.code),
            _calls(each),
            each.totaltime / whole.totaltime,
        ]
        for caller in entries
        for each in caller.calls or ()
    ]
    (folder / _FILE).write_text(json.dumps(rows))


def _named(code: CodeType | str) -> tuple[str, str]:
    if isinstance(code, CodeType):
        return code.co_qualname, code.co_filename
    if method := _METHOD.fullmatch(code):
        return f"{method[2]}.{method[1]}", ""
    return _FUNCTION.sub(r"\1", code), ""


def _calls(entry: Any) -> int:
    """0 if unknown: cProfile counts a generator each time that it is resumed."""
    is_resumed = isinstance(entry.code, CodeType) and entry.code.co_flags & _RESUMES
    return 0 if is_resumed else int(entry.callcount)


def read_calls(folder: Path, own: OwnCode, into: Stacks) -> None:
    for caller, callee, calls, share in json.loads((folder / _FILE).read_text()):
        if not COMPREHENSION.search(callee[0]):
            call = caller and own.function(*caller), own.function(*callee)
            into.calls[call] += calls
            if not callee[1]:
                into.built_in_shares[call] = share
