"""Finding SYCL devices, and making one of them dpnp's default."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module, metadata
from typing import Any

from collector.system.installation import install_command
from results_db.model.errors import UnavailableError

_DRIVERS = "OCL_ICD_FILENAMES"


def devices() -> list[Any]:
    """Those of the runtime's best kind: it lists a GPU once for each driver, and then the CPU."""
    with _cpu_driver_offered():
        found = _imported("dpctl").get_devices()
    found.sort(key=lambda each: -each.default_selector_score)
    kinds = [(each.backend, each.device_type) for each in found]
    return [each for each, kind in zip(found, kinds, strict=True) if kind == kinds[0]]


def start(index: int) -> tuple[Any, Any]:
    """dpnp, and the queue on which it now makes every array that names no other."""
    found = devices()
    if not found:
        raise UnavailableError(
            f"SYCL finds no device; install the GPU's driver, or the CPU's with "
            f"`{install_command('sycl')}`, and check ONEAPI_DEVICE_SELECTOR and {_DRIVERS}"
        )
    if index >= len(found):
        raise UnavailableError(f"there is no device {index}, only {list(range(len(found)))}")
    dpnp = _imported("dpnp")
    if dpnp.empty(0).sycl_device != found[index]:
        # dpnp has no setting for its default device, and a kernel may call it without `ctx.xp`.
        dpnp.tensor._device._cached_default_device = lambda: found[index]
    queue = dpnp.empty(0).sycl_queue
    if queue.sycl_device != found[index]:
        raise UnavailableError(
            f"this dpnp cannot be told to use device {index}; choose it with ONEAPI_DEVICE_SELECTOR"
        )
    return dpnp, queue


def _imported(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise UnavailableError(
            f"{name} cannot be imported; `{install_command('sycl')}` installs it"
        ) from error


@contextmanager
def _cpu_driver_offered() -> Iterator[None]:
    """pip installs Intel's driver for CPUs where OpenCL does not look. OpenCL looks only once."""
    files: list[metadata.PackagePath] = []
    with suppress(metadata.PackageNotFoundError):
        files = metadata.files("intel-opencl-rt") or []
    driver = next((str(each.locate()) for each in files if each.name == "libintelocl.so"), None)
    if driver:  # it brings libraries that OpenCL's loader needs, and does not find by itself
        with suppress(OSError):
            ctypes.CDLL(driver)
    if driver is None or _DRIVERS in os.environ:
        yield
        return
    os.environ[_DRIVERS] = driver
    try:
        yield
    finally:
        del os.environ[_DRIVERS]
