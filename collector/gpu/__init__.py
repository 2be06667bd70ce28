"""What the cuda backend needs beyond CuPy: timers that leave Python out, and NVML."""
