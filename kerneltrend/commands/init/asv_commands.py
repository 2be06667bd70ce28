"""What the build and install commands of an asv.conf.json come to, when uv builds the wheel."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field

_PLACEHOLDERS = {"{build_dir}": "{root}", "{build_cache_dir}": "{build}"}
_OF_THE_PROJECT = re.compile(r"(?:.*\{(?:wheel_file|build_dir|project)\}[^\[]*|\.)(\[.*\])?")
_WITH_A_VALUE = ("-f", "--find-links", "-i", "--index-url", "--extra-index-url", "-r", "-c")
_SETTING = re.compile(r"(?:-C|--config-settings?=?)(.*)")


@dataclass
class AsvBuild:
    steps: list[list[str]] = field(default_factory=list)  # that come before the wheel
    options: list[str] = field(default_factory=list)  # for `uv build`
    extras: str = ""
    requires: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)

    def add(self, commands: Iterable[str]) -> None:
        for command in commands:
            words = shlex.split(command)
            while words and (found := re.fullmatch(r"([\w-]+)=(.*)", words[0])):
                if not re.match(r"PIP_|in-dir|return-code", found[1]) and "{" not in found[2]:
                    self.variables[found[1]] = found[2]
                del words[0]
            line = re.sub(r"^python[\d.]* (-m ?)?|^uv ", "", " ".join(words))
            if line.startswith("pip install"):
                self._installed(words[words.index("install") + 1 :])
            elif re.match(r"build\b|pip wheel|setup\.py (build|bdist_wheel|install)", line):
                self._settings(words)
            elif re.search(r"\{(?!build_dir|build_cache_dir)\w+\}|in-dir=", command):
                self.left_out.append(command)
            elif words and not line.startswith("git submodule"):  # a checkout has them already
                self.steps.append(["{python}" if x == "python" else _ours(x) for x in words])

    def _settings(self, words: list[str]) -> None:
        for word, following in zip(words, [*words[1:], ""], strict=True):
            if found := _SETTING.fullmatch(word):
                self.options.append(f"-C{_ours(found[1] or following)}")

    def _installed(self, words: list[str]) -> None:
        self._settings(words)
        for before, word in zip(["", *words], words, strict=False):
            if found := _OF_THE_PROJECT.fullmatch(word):
                self.extras = found[1] or self.extras
            elif before in _WITH_A_VALUE:
                self.requires += [f"{before} {word}"] * ("{" not in word)
            elif not (
                word.startswith("-") or "{" in word or word == "build" or _is_setting(before)
            ):
                self.requires.append(word)


def _is_setting(word: str) -> bool:
    """Whether its value is the next word."""
    found = _SETTING.fullmatch(word)
    return bool(found and not found[1])


def _ours(word: str) -> str:
    for theirs, ours in _PLACEHOLDERS.items():
        word = word.replace(theirs, ours)
    return word
