"""`sync`: sharing runs through a git branch or a folder."""

from enum import StrEnum


class Way(StrEnum):
    PULL = "pull"
    PUSH = "push"
