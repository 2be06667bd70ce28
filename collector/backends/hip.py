"""AMD GPUs, for programs that time themselves."""

from collector.backends.base import Gpu


class Hip(Gpu):
    name = "hip"
    visible_device_variables = ("HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")
