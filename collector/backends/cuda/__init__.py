"""NVIDIA GPUs."""

from collector.backends.cuda.device import BACKEND

__all__ = ["BACKEND"]
