"""A project's Google Benchmark programs."""

import re
from pathlib import Path

from kerneltrend.commands.init.found import text_to_search


def google_benchmarks(root: Path) -> dict[str, str]:
    """The CMake targets that link Google Benchmark, with the paths that they get in a build."""
    found = {}
    lists = [*root.glob("CMakeLists.txt"), *sorted(root.glob("*/CMakeLists.txt"))]
    for file in lists if (root / "CMakeLists.txt").exists() else ():
        text = re.sub("#.*", "", text_to_search(file))
        for target in re.findall(r"(?i:add_executable)\s*\(\s*([\w.+-]+)\s", text):
            call = rf"(?i:target_link_libraries)\s*\(\s*{re.escape(target)}\s([^)]*\s)?"
            if re.search(call + r"benchmark(::|_main|[\s)])", text):
                found[target] = str(file.relative_to(root).with_name(target))
    return found
