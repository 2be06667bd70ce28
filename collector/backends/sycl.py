"""SYCL devices, for programs that time themselves."""

from collector.backends.base import Gpu


class Sycl(Gpu):
    name = "sycl"
    visible_device_variables = ("ZE_AFFINITY_MASK",)
