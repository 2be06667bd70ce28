"""A kernel's data file: its series, point by point."""

from typing import Any

import numpy as np

from results_db.verdicts.changes import Change
from site_builder import packing
from site_builder.overview import Kernel, Overview


def _change(change: Change) -> list[object]:
    state = "dismissed" if change.dismissal else change.state
    ratio = change.ratio and round(change.ratio, 4)
    return [change.kind, change.verdict, state, change.previous, change.position, ratio]


def kernel_data(
    overview: Overview,
    kernel: Kernel,
    identities: list[dict[str, Any]],
    changes: dict[int, list[Change]],
) -> dict[str, Any]:
    members = [(overview.series[number], identities[number]) for number in kernel.series]
    used = np.unique(np.concatenate([series.setting for series, _ in members]))
    reasons: dict[str, int] = {}
    packed = [
        identity
        | {
            "checked": series.checked,
            "name": series.case.name,
            "changes": [_change(c) for c in changes.get(id(series), ()) if c.kind != "failure"],
            "position": packing.steps(series.position),
            "value": packing.multiples(series.value, identity["exponent"], identity["centre"]),
            "spread": packing.per_mille(series.spread),
            "status": packing.runs(series.status),
            "setting": packing.runs(np.searchsorted(used, series.setting)),
            "onLine": packing.runs(series.on_line.astype(int)),
            "flops": packing.runs(np.nan_to_num(series.flops)),
            "bytes": packing.runs(np.nan_to_num(series.bytes)),
            "reason": {
                index: reasons.setdefault(text, len(reasons))
                for index, text in series.reasons.items()
            },
        }
        for series, identity in members
    ]
    settings = [overview.trends.settings[number].facts() for number in used]
    return {"series": packed, "settings": settings, "reasons": list(reasons)}
