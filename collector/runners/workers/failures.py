"""One line about an exception: what it was, and where in the user's code."""

import traceback
from pathlib import Path

from results_db.model.errors import UserError

_LONGEST = 600


def describe(error: BaseException, root: Path) -> str:
    if isinstance(error, UserError):
        return str(error)
    text = error.msg if isinstance(error, SyntaxError) else " ".join(str(error).split())
    kind = "out of memory" if isinstance(error, MemoryError) else type(error).__name__
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    own = [
        f" ({Path(file).relative_to(root)}, line {line})"
        for file, line in places
        if Path(file).is_relative_to(root) and "site-packages" not in Path(file).parts
    ]
    return f"{kind}: {text[:_LONGEST]}".removesuffix(": ") + (own[-1] if own else "")
