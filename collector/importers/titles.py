"""What a column's title says: a unit, a figure, and an implementation's name."""

import re
from typing import NamedTuple

from results_db.model.metrics import default_metric
from results_db.model.units import seconds_fraction

_PER = r"(?: ?/ ?|[ _]per[ _])"
_TIME = r"[nuµμm]?s(?:ecs?)?|(?:nano|micro|milli)?seconds?"
_RATE = (
    rf"[a-z]+{_PER}(?:{_TIME})|[kmgt](?:i?b|flops?)_s(?:ec)?|[kmgtp](?:fl)?ops|[kmgt]i?bps|fps|qps"
)
_UNIT = re.compile(
    rf"(?<![^\s_,(\[-])(?:{_RATE}|(?:{_TIME}|cycles)(?:{_PER}[a-z]+)?|[kmgt]i?b|bytes)(?![^\s_,)\]-])"
    r"|(?<=[(\[])(?:fl)?ops(?=[)\]])",
    re.IGNORECASE,
)
_MULTIPLIED = re.compile(r"[(\[][x×*\s]*(10*e[-+]?\d+|10+(\^-?\d+)?)[x×*\s]*$", re.IGNORECASE)
_TIME_WORDS = {"time", "times", "runtime", "walltime", "latency", "elapsed", "duration"}
_FIGURE_WORDS = (
    dict.fromkeys(_TIME_WORDS, "time")
    | dict.fromkeys(["throughput", "bandwidth", "bw", "rate", "flops"], "throughput")
    | dict.fromkeys(["memory", "mem", "rss"], "memory")
)
_FILLER_WORDS = {
    *("mean", "avg", "average", "median", "p50", "value", "result", "perf", "performance"),
    *("speed", "execution", "exec", "in"),
}


class Title(NamedTuple):
    words: list[str]  # without the unit
    unit: str

    @property
    def figure(self) -> str | None:
        """The kind of figure that its words name, as `default_metric` calls it."""
        return next(filter(None, (_FIGURE_WORDS.get(word.lower()) for word in self.words)), None)

    @property
    def implementation(self) -> str:
        """What is left of `triton_time_ms` without the words for the figure."""
        own_kind = default_metric(self.unit) if self.unit else self.figure
        return " ".join(
            word
            for word in self.words
            if word.lower() not in _FILLER_WORDS
            and _FIGURE_WORDS.get(word.lower(), "") != own_kind
            and (word.lower(), own_kind) != ("peak", "memory")
        )


def split_title(title: str) -> Title:
    """`Triton (GB/s)`, `time_ms` and `Latency [us]` have a unit. Of several, the last counts."""
    text = re.sub(r"(?<=[a-z]{3})(?=(Ms|Us|Ns|Sec|Seconds|MB|GB)$)", "_", title)
    for found in reversed(list(_UNIT.finditer(text))):
        before, after = text[: found.start()], text[found.end() :]
        unit = re.sub(r"(?i)_per_|_(?=s(ec)?$)| ?/ ?", "/", found[0])
        parts = Title(_words(f"{before} {after}"), unit)
        if not _MULTIPLIED.search(before) and _is_credible(parts, after.startswith((")", "]"))):
            return parts
    return Title(_words(text), "")


def is_unit(text: str) -> bool:
    return bool(seconds_fraction(text)) or split_title(f"({text})") == ([], text)


def _words(text: str) -> list[str]:
    return [bare for word in re.split(r"[\s_,()\[\]]+", text) if (bare := word.strip("-"))]


def _is_credible(parts: Title, is_bracketed: bool) -> bool:
    """`S` is a sequence's length, `tokens_sec` a rate, and `bandwidth_gb` no size."""
    kinds = {_FIGURE_WORDS.get(word.lower()) for word in parts.words} - {None}
    kind = default_metric(parts.unit)
    if parts.unit.lower() in ("s", "sec") and not is_bracketed and not kinds:
        return bool(parts.words) and not parts.implementation
    return not kinds or kind in (*kinds, "value")
