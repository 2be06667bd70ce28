"""kerneltrend's own folders on disk, lasting and temporary."""
