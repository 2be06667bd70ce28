"""Runs and their results in columns, the form in which they enter the store."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from results_db.model.names import storable
from results_db.model.non_results import no_result
from results_db.model.records import Quantity, Result, Run, Status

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
    "version": "VARCHAR",
    "telemetry": "VARCHAR",
    "rounds": "DOUBLE[]",
    "samples": "DOUBLE[]",
}
_VOIDED = "voided_value"  # a column that is not stored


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
        columns: dict[str, Any] = {
            "run": np.array(run_index, np.int32),
            "quantity": np.array(quantity_index, np.int32),
        }
        for name, *cells in zip(Result._fields, *rows, strict=True):
            if name == "status":
                columns[name] = pd.Categorical(cells, [status.value for status in Status])
            elif name == "value" or (
                name != "quantity" and cells.count(Result._field_defaults[name]) < len(cells)
            ):
                kind = RESULT_COLUMNS[name]
                if kind == "DOUBLE[]":
                    cells = [list(each) or None for each in cells]
                elif kind == "VARCHAR":
                    cells = list(map(storable, cells))
                columns[name] = pd.Series(cells, dtype=float if kind == "DOUBLE" else object)
        return cls(run_list, list(quantities), pd.DataFrame(columns, copy=False))

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        """Several files as one batch, with every run's digest. A run in two of them counts once."""
        runs: dict[tuple[str, str | None], tuple[int, Run]] = {}
        quantities: dict[tuple[object, ...], tuple[int, Quantity]] = {}
        frames = []
        for batch in batches:
            pairs = zip(batch.runs, batch.digests(), strict=True)
            marked = [run if run.uid else replace(run, digest=digest) for run, digest in pairs]
            numbers = {
                "run": [
                    runs.setdefault((run.commit, run.uid or run.digest), (len(runs), run))[0]
                    for run in marked
                ],
                "quantity": [
                    quantities.setdefault(each[:3], (len(quantities), each))[0]
                    for each in batch.quantities
                ],
            }
            renumbered = {
                name: np.array(new, np.int32)[batch.results[name].to_numpy()]
                for name, new in numbers.items()
            }
            frames.append(batch.results.assign(**renumbered))
        results = pd.concat(frames, ignore_index=True)
        if len(runs) < sum(len(batch.runs) for batch in batches):
            results = results.drop_duplicates(["run", "quantity"])
        return cls([r for _, r in runs.values()], [q for _, q in quantities.values()], results)

    def without_non_results(self) -> "Batch":
        """A time or rate that is not above zero loses its value, which `digests` still counts."""
        results, values = self.results, self.results["value"].to_numpy(np.float64)
        samples = results["samples"].tolist() if "samples" in results else None
        in_question = values <= 0
        if samples:
            in_question |= ~np.isnan(values) & [bool(own) and min(own) <= 0 for own in samples]
        numbers, found = results["quantity"].to_numpy(), {}
        for at in np.flatnonzero(in_question).tolist():
            _, metric, unit, _ = self.quantities[numbers[at]]
            if outcome := no_result(metric, unit, values[at], (samples and samples[at]) or ()):
                found[at] = outcome
        if not found:
            return self
        rows = results.index[list(found)]
        results = results.assign(reason=results.get("reason"), **{_VOIDED: np.nan})
        results.loc[rows, _VOIDED], results.loc[rows, "value"] = values[list(found)], np.nan
        results.loc[rows, "status"] = [status.value for status, _ in found.values()]
        results.loc[rows, "reason"] = [reason for _, reason in found.values()]
        return replace(self, results=results)

    def records(self) -> Iterator[tuple[Run, Result]]:
        for row in self.results.drop(columns=_VOIDED, errors="ignore").to_dict("records"):
            run, quantity = self.runs[row.pop("run")], self.quantities[row.pop("quantity")]
            fields: dict[str, Any] = {
                str(name): tuple(cell) if isinstance(cell, list) else cell
                for name, cell in row.items()
                if cell is not None and cell == cell  # NaN is how pandas says None
            }
            yield run, Result(quantity, Status(fields.pop("status")), **fields)

    def digests(self) -> list[str]:
        """For each run, a fingerprint of what it holds, whatever the order of its rows.

        Stores keep it to recognise a file imported before, so its formula must never change.
        """
        keys = [_hash64((*each.case, each.metric, each.unit)) for each in self.quantities]
        stated, values = self.results["status"], self.results["value"]
        if _VOIDED in self.results:
            voided = self.results[_VOIDED]
            stated, values = stated.mask(voided.notna(), Status.OK.value), values.fillna(voided)
        status = stated.astype("category").cat
        statuses = [_hash64((name,)) for name in status.categories]
        bits = np.nan_to_num(values.to_numpy(np.float64)).view(np.uint64)
        rows = _mix(bits >> np.uint64(20))  # the last bits depend on the unit
        rows = _mix(rows ^ np.array(keys, np.uint64)[self.results["quantity"].to_numpy()])
        rows = _mix(rows ^ np.array(statuses, np.uint64)[status.codes.to_numpy()])
        sums = np.zeros(len(self.runs), np.uint64)
        np.add.at(sums, self.results["run"].to_numpy(), rows)
        seen: dict[tuple[str, str], int] = {}
        digests = []
        for run, total in zip(self.runs, sums.tolist(), strict=True):
            facts = f"{tuple(run.machine)}|{run.environment}|{run.started}|{run.dirty}|{total}"
            # Two runs of one file may agree in every value, and both count.
            repeat = seen[run.commit, facts] = seen.get((run.commit, facts), 0) + 1
            digests.append(
                hashlib.blake2b(f"{facts}|{repeat}".encode(), digest_size=16).hexdigest()
            )
        return digests


@lru_cache(maxsize=1 << 16)  # the files of a folder repeat the same names
def _hash64(texts: tuple[str, ...]) -> int:
    joined = storable("\0".join(texts))
    return int.from_bytes(hashlib.blake2b(joined.encode(), digest_size=8).digest())


def _mix(words: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser: every bit of the input moves every bit of the output."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(words ^ (words >> np.uint64(31)))
