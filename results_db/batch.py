"""Runs and their results in columns, the form in which they enter the store."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
import pandas as pd

from results_db.records import Quantity, Result, Run

# The fields of a Result that go into a column of the same name, with their SQL types.
RESULT_COLUMNS = {
    "status": "VARCHAR",
    "value": "DOUBLE",
    "reason": "VARCHAR",
    "spread": "DOUBLE",
    "flops": "DOUBLE",
    "bytes": "DOUBLE",
    "checked": "BOOLEAN",
    "timer": "VARCHAR",
    "calls": "BIGINT",
    "telemetry": "VARCHAR",
    "rounds": "DOUBLE[]",
    "samples": "DOUBLE[]",
}


@dataclass(frozen=True)
class Batch:
    """`results` has the columns `run` and `quantity`, which index the two lists, `status`,
    `value` and any others of RESULT_COLUMNS. A run holds a quantity at most once."""

    runs: Sequence[Run]
    quantities: Sequence[Quantity]
    results: pd.DataFrame

    @classmethod
    def of(cls, runs: Iterable[tuple[Run, Iterable[Result]]]) -> "Batch":
        run_list: list[Run] = []
        rows: list[Result] = []
        run_index: list[int] = []
        for run, results in runs:
            rows += results
            run_index += [len(run_list)] * (len(rows) - len(run_index))
            run_list.append(run)
        quantities: dict[Quantity, int] = {}
        quantity_index = [quantities.setdefault(row.quantity, len(quantities)) for row in rows]
        frame = pd.DataFrame({"run": run_index, "quantity": quantity_index}, dtype=np.int32)
        frame["status"] = pd.Categorical([row.status.value for row in rows])
        frame["value"] = np.array([row.value for row in rows], dtype=np.float64)
        for name, sql_type in RESULT_COLUMNS.items():
            if name in frame:
                continue
            column = list(map(attrgetter(name), rows))
            if sql_type.endswith("[]"):
                column = [list(item) or None for item in column]
            if any(item is not None for item in column):
                frame[name] = pd.Series(column, dtype=float if sql_type == "DOUBLE" else object)
        return cls(run_list, list(quantities), frame)

    def digests(self) -> list[str]:
        """For each run, a fingerprint of what it holds, whatever the order of its rows.

        Stores keep it to know a file that they have seen, so its recipe must never change.
        """
        keys = [_hash64(repr((*each.case, each.metric, each.unit))) for each in self.quantities]
        status = self.results["status"].astype("category").cat
        statuses = [_hash64(name) for name in status.categories]
        values = np.nan_to_num(self.results["value"].to_numpy(np.float64))
        rows = _mix(values.view(np.uint64) >> np.uint64(20))  # the last bits depend on the unit
        rows = _mix(rows ^ np.array(keys, np.uint64)[self.results["quantity"].to_numpy()])
        rows = _mix(rows ^ np.array(statuses, np.uint64)[status.codes.to_numpy()])
        sums = np.zeros(len(self.runs), np.uint64)
        np.add.at(sums, self.results["run"].to_numpy(), rows)
        seen: dict[tuple[str, str], int] = {}
        digests = []
        for run, total in zip(self.runs, sums.tolist(), strict=True):
            facts = f"{tuple(run.machine)}|{run.environment}|{run.started}|{run.dirty}|{total}"
            # Two runs of one file may agree in every value, and both count.
            twins = seen[run.commit, facts] = seen.get((run.commit, facts), 0) + 1
            digests.append(hashlib.blake2b(f"{facts}|{twins}".encode(), digest_size=16).hexdigest())
        return digests


def _hash64(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def _mix(words: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser: every bit of the input moves every bit of the output."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(words ^ (words >> np.uint64(31)))
