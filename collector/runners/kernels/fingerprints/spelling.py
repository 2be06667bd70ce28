"""A set-up as text that does not depend on names, layout or the version of Python."""

import ast
from typing import Any

from collector.runners.kernels.fingerprints.set_up import SetUp
from collector.runners.kernels.fingerprints.under_test import CODE
from collector.runners.kernels.fingerprints.variables import is_variable

_NOT_SPELT = ("ctx", "kind", "type_comment", "type_params", "decorator_list")


def spelt(set_up: SetUp, parameters: dict[str, str]) -> str:
    """`parameters` are the variables that keep a name, since the case gives them their values."""
    numbers: dict[str, int] = {}

    def spell(node: Any) -> str:
        if isinstance(node, list):
            return f"[{','.join(map(spell, node))}]"
        if isinstance(node, ast.Constant):
            return ascii(node.value) if type(node.value) is not int else hex(node.value)
        if isinstance(node, ast.AST):
            # Newer versions of Python add fields, which are empty in code that older ones accept.
            fields = sorted(
                (name, value)
                for name, value in ast.iter_fields(node)
                if name not in _NOT_SPELT and value not in (None, [])
            )
            inside = ",".join(f"{name}={spell(value)}" for name, value in fields)
            return f"{type(node).__name__}({inside})"
        if node in set_up.under_test:
            return CODE
        if isinstance(node, str) and is_variable(node):
            return parameters.get(node) or f"#{numbers.setdefault(node, len(numbers))}"
        return ascii(node)

    # The file's statements follow in the order of their use, so that moving them changes nothing.
    lines, left, done = [spell(set_up.kernel)], set_up.taken, 0
    while done < len(numbers):
        variable, done = list(numbers)[done], done + 1
        lines += [spell(statement) for names, statement in left if variable in names]
        left = [each for each in left if variable not in each[0]]
    return "\n".join(lines)
