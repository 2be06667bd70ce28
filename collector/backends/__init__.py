"""The kinds of device. Each `Backend` holds all that is particular to its kind."""

from typing import TYPE_CHECKING

from collector import registered
from results_db.model.errors import UnavailableError, unknown_name

if TYPE_CHECKING:  # `--help` imports this module
    from collector.backends.base import Backend

DEFAULT_BACKEND = "cpu"
BACKENDS = {
    "cpu": "collector.backends.cpu:Cpu",
    "cuda": "collector.backends.cuda.device:Cuda",
    "hip": "collector.backends.hip:Hip",
    "sycl": "collector.backends.sycl:Sycl",
}


def backend_class(name: str) -> "type[Backend]":
    """Its class methods need no device, and import no array library."""
    if name not in BACKENDS:
        raise unknown_name("backend", name, BACKENDS)
    kind: type[Backend] = registered(BACKENDS[name])
    return kind


def open_backend(name: str, device: int) -> "Backend":
    """Start a backend, or say why not and which ones do work. There is never a fall-back."""
    try:
        return backend_class(name).open(device)
    except UnavailableError as error:
        available = ", ".join(filter(_works, BACKENDS))
        raise UnavailableError(
            f"backend {name} is not available: {error}. Available: {available}"
        ) from error


def _works(name: str) -> bool:
    try:
        backend_class(name).open(0)
    except UnavailableError:
        return False
    return True
