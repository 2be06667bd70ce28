"""The versions that can change a kernel's speed while its code stays the same."""

import json
import os
import platform
import re
import shlex
import subprocess
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlparse

# Nothing else is read: the environment is full of secrets, and results get published.
_VARIABLES = (
    "CUBLAS_WORKSPACE_CONFIG",
    "CUDA_LAUNCH_BLOCKING",
    "CUPY_ACCELERATORS",
    "CUPY_TF32",
    "DPCPP_CPU_NUM_CUS",
    "HIP_LAUNCH_BLOCKING",
    "MKL_BLAS_COMPUTE_MODE",
    "MKL_CBWR",
    "MKL_ENABLE_INSTRUCTIONS",
    "NVIDIA_TF32_OVERRIDE",
    "OMP_PLACES",
    "OMP_PROC_BIND",
    "OPENBLAS_CORETYPE",
)


def python_versions(repository: Path, libraries: str) -> dict[str, str]:
    """Of the packages whose names match, without the project under test.

    They count if installed, not if imported, so that the choice of cases makes no difference.
    """
    wanted = re.compile(libraries)
    versions = {"python": platform.python_version()}
    own = _project_name(repository)
    for name, package in _installed():
        if wanted.fullmatch(name) and name != own and not _installed_from(package, repository):
            versions.setdefault(name, package.version)
    return versions


def top_modules(packages: Iterable[str]) -> dict[str, str]:
    """The name by which each is imported, if it has just one."""
    found = {}
    for name in packages:
        with suppress(metadata.PackageNotFoundError):
            record = metadata.distribution(name).read_text("RECORD") or ""
            tops = set(re.findall(r"^([A-Za-z]\w*)(?:/__init__)?\.(?:py|[\w.-]*so),", record, re.M))
            if len(tops) == 1:
                found[name] = tops.pop()
    return found


def allowed_variables(added: Mapping[str, str] | None = None) -> dict[str, str]:
    variables = os.environ | dict(added or {})
    return {name: variables[name] for name in _VARIABLES if variables.get(name)}


def compiler_versions(compilers: Mapping[str, str]) -> dict[str, str]:
    """Of the compilers that a build would find: each by its name, or else by its variable."""
    versions = {}
    for name, variable in compilers.items():
        command = [*shlex.split(os.environ.get(variable) or name), "--version"]
        try:
            output = subprocess.run(command, capture_output=True, text=True, timeout=20).stdout
        except (OSError, subprocess.TimeoutExpired):
            continue
        if number := re.search(r"\d+\.\d+\.\d+", output):
            versions[name] = ("clang " if "clang" in output else "") + number[0]
    return versions


def installed_copies(repository: Path) -> set[str]:
    """The files of the project under test that lie in this interpreter's site-packages."""
    own = _project_name(repository)
    return {
        os.path.realpath(str(package.locate_file(file)))
        for name, package in _installed()
        if name == own or _installed_from(package, repository)
        for file in package.files or ()
    }


def _installed() -> Iterator[tuple[str, metadata.Distribution]]:
    for package in metadata.distributions():
        # The folder's name spares us parsing each package's metadata.
        name = getattr(package, "_normalized_name", None) or package.name or ""
        yield normal_name(name), package


def normal_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _installed_from(package: metadata.Distribution, repository: Path) -> bool:
    try:
        url = urlparse(json.loads(package.read_text("direct_url.json") or "")["url"])
    except (ValueError, KeyError):
        return False
    source = Path(unquote(url.path)).resolve()
    return url.scheme == "file" and source.is_dir() and source.is_relative_to(repository)


def _project_name(repository: Path) -> str | None:
    try:
        with (repository / "pyproject.toml").open("rb") as file:
            return normal_name(tomllib.load(file)["project"]["name"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
