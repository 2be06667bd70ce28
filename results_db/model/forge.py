"""The web address of a repository on GitHub or GitLab."""

import re


def web_address(remote: str) -> str | None:
    """From a remote's URL, without its credentials. None for any other host or a local path."""
    found = re.fullmatch(
        r"(?:(\w+)://)?(?:[^/]*@)?([\w.-]+)(?::(\d+)(?=/))?[:/]+([\w./~-]+?)(?:\.git)?/*",
        remote.strip(),
    )
    if not found or not re.search("github|gitlab", found[2]):
        return None
    scheme, host, port, path = found.groups()
    web_port = f":{port}" if port and scheme in ("http", "https") else ""
    return f"{'http' if scheme == 'http' else 'https'}://{host}{web_port}/{path}"


def without_credentials(text: str) -> str:
    return re.sub(r"(https?://)[^/\s]*@", r"\1", text)


def pages_prefix(address: str) -> str:
    """What precedes `commit/HASH` and `compare/A...B`."""
    return address + ("/-/" if "gitlab" in address.split("/")[2] else "/")
