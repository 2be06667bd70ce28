"""NVIDIA GPUs: the backend, timers that leave Python out, and sensors."""
