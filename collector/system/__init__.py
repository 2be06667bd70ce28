"""What the collector needs of the operating system: processes, files and versions."""
