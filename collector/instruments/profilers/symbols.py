"""Functions' names as a person would write them, whichever tool spelt them."""

import ctypes
import re
from functools import cache

COMPREHENSION = re.compile(r"(\.<locals>)?\.?<(list|set|dict)comp>$|(\.<locals>)?\.?<genexpr>$")
# What compilers add to a copy of a function, the loader to a version, and Numba to a signature.
_ADDED = re.compile(
    r"(\.(isra|constprop|part|cold|lto_priv|llvm|_omp_fn|localalias)(\.\d+)?)+$"
    r"| \[clone [^\]]*\]|@@?[A-Z]\S*$|\[abi:[^\]]*\]|\(anonymous namespace\)::"
)
_QUALIFIERS = re.compile(r"( const| volatile| &&?)+$")
_LONGEST = 300


@cache
def plain_name(name: str) -> str:
    """Without parameters or return type. A comprehension counts as the function that holds it."""
    while (shorter := COMPREHENSION.sub("", name)) and shorter != name:
        name = shorter
    name = _ADDED.sub("", name).replace(".<locals>", "")
    if (whole := _QUALIFIERS.sub("", name)).endswith(")"):
        name = whole[: _outside_brackets(whole, "(")] or name
        if "operator" not in name:
            name = name[_outside_brackets(name, " ") + 1 :] if " " in name else name
    return name[:_LONGEST]


def _outside_brackets(text: str, wanted: str) -> int:
    """The last place of a character that no brackets enclose, or -1."""
    depth = 0
    for at in reversed(range(len(text))):
        depth += (text[at] in ")>}") - (text[at] in "(<{")
        if text[at] == wanted and depth == 0:
            return at
    return -1


@cache
def demangled(name: str) -> str:
    if not name.startswith("_Z"):  # or `f` would be read as the type float
        return name
    library = ctypes.CDLL("libstdc++.so.6")
    library.__cxa_demangle.restype = ctypes.c_void_p
    address = library.__cxa_demangle(name.encode(), None, None, None)
    if not address:
        return name
    text = ctypes.string_at(address).decode(errors="replace")
    library.free(ctypes.c_void_p(address))
    return text
