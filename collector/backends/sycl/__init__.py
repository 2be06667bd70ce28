"""SYCL devices: the backend, the choice of a device, and a timer."""

from collector.backends.sycl.device import Sycl as Sycl
