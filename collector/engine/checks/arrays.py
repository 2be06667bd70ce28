"""The arrays that a case's functions can reach, be they NumPy's, CuPy's, dpnp's or PyTorch's."""

import gc
import math
import mmap
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from types import CodeType, FunctionType, ModuleType
from typing import Any, Self

import numpy as np

from collector.backends.base import Backend
from collector.engine.api import Context

_MOST_OBJECTS, _MOST_MEMBERS = 2000, 100
_UNEVEN = 0.625
_NOT_DATA = (ModuleType, type, CodeType, Backend, Context, str, bytes, int, float)


class Array:
    """A dense array of numbers."""

    def __init__(self, values: Any) -> None:
        self._is_tensor = hasattr(values, "data_ptr")
        # By `data`, since a write that autograd saw would spoil a graph that is kept.
        self.values = values.data if self._is_tensor else values
        self._width = int(values.element_size() if self._is_tensor else values.itemsize)
        self.bytes = self._width * math.prod(values.shape)
        self.bits = 8 * self._width // (2 if "complex" in str(values.dtype) else 1)
        self.is_real_or_complex = any(kind in str(values.dtype) for kind in ("float", "complex"))

    @classmethod
    def of(cls, thing: Any) -> Self | None:
        torch = sys.modules.get("torch")
        if torch and type(thing) in (torch.Tensor, torch.nn.Parameter):
            is_plain = thing.layout == torch.strided and not (thing.is_meta or thing.is_nested)
            return cls(thing) if is_plain and thing.numel() and not thing.is_quantized else None
        libraries = filter(None, map(sys.modules.get, ("cupy", "dpnp")))
        if any(type(thing) is each.ndarray for each in (np, *libraries)):
            is_number = thing.dtype.kind in "biufc" or "float" in thing.dtype.name
            return cls(thing) if is_number and thing.size else None
        return None

    @property
    def span(self) -> tuple[int, int]:
        """Its first address, and the one after its last."""
        values = self.values
        if self._is_tensor:
            start, strides = values.data_ptr(), [each * self._width for each in values.stride()]
        else:
            is_numpy = isinstance(values, np.ndarray)
            start, strides = values.ctypes.data if is_numpy else values.data.ptr, values.strides
        reaches = [(length - 1) * step for length, step in zip(values.shape, strides, strict=True)]
        down, up = sum(min(each, 0) for each in reaches), sum(max(each, 0) for each in reaches)
        return start + down, start + up + self._width

    @property
    def is_writable(self) -> bool:
        """Never what a file holds, nor a broadcast whose elements share their memory."""
        start, end = self.span
        owner = self.values
        if self._is_tensor:
            return self.bytes <= end - start and not owner.is_inference()
        if isinstance(owner, np.ndarray) and not owner.flags.writeable:
            return False
        if not getattr(owner.flags, "writable", True):  # as dpnp spells it
            return False
        while isinstance(owner, np.ndarray | memoryview):
            owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
        return self.bytes <= end - start and not isinstance(owner, mmap.mmap)

    def overlaps(self, other: "Array") -> bool:
        (start, end), (other_start, other_end) = self.span, other.span
        return start < other_end and other_start < end

    def copy(self) -> "Array":
        return Array(self.values.clone() if self._is_tensor else self.values.copy())

    def fill_from(self, source: "Array", factor: float = 1) -> None:
        """Only real and complex numbers are scaled: others may be indices."""
        self.values[...] = source.values
        if factor != 1 and self.is_real_or_complex:
            self.values *= factor

    def make_uneven(self) -> None:
        """Scale every other row and column, which keeps a matrix symmetric and definite."""
        if self.is_real_or_complex and self.values.ndim:
            self.values[..., ::2] *= _UNEVEN
            if self.values.ndim > 1:
                self.values[..., ::2, :] *= _UNEVEN

    def equals(self, other: "Array") -> bool:
        one, two = self.values, other.values
        if type(one) is not type(two) or one.shape != two.shape:
            return False
        return bool(((one == two) | (one != one) & (two != two)).all())


def parts(output: Any) -> Iterator[Any]:
    """What an output holds, through any tuples, lists and dicts."""
    waiting = deque([output])
    for _ in range(_MOST_OBJECTS):
        if not waiting:
            return
        part = waiting.popleft()
        if isinstance(part, tuple | list | Mapping):
            keyed = isinstance(part, Mapping)  # in one order, however the dict was written
            members = (part[key] for key in sorted(part, key=str)) if keyed else iter(part)
            waiting += islice(members, _MOST_MEMBERS)
        else:
            yield part


def arrays_in(output: Any) -> list[Array]:
    return [array for part in parts(output) if (array := Array.of(part))]


def reached_by(*functions: Callable[..., Any] | None) -> list[Array]:
    """Through closures, defaults, containers, attributes and the globals that the project names."""
    waiting, seen, found = deque[Any](filter(None, functions)), dict[int, Any](), []
    while waiting and len(seen) < _MOST_OBJECTS:
        thing = waiting.popleft()
        if id(thing) in seen or issubclass(type(thing), _NOT_DATA):
            continue
        seen[id(thing)] = thing
        if array := Array.of(thing):
            found.append(array)
        else:
            waiting += islice(_members(thing), _MOST_MEMBERS)
    return found


def _members(thing: Any) -> Iterator[Any]:
    if type(thing) is FunctionType:
        yield from (*(thing.__closure__ or ()), thing.__defaults__, thing.__kwdefaults__)
        if not any(place in thing.__code__.co_filename for place in ("-packages", "/lib/python")):
            yield from map(thing.__globals__.get, _names_in(thing.__code__))
    elif type(thing) in (list, tuple, dict):  # which may be long
        yield from thing.values() if type(thing) is dict else thing
    else:
        yield from gc.get_referents(thing)  # which runs none of the object's own code


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
