"""Profiling a case on two loaded sides, for `explain`, `bisect` and `compare --run`."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from collector.instruments.profilers.base import ProfileFailed, Profiler
from collector.workspace.worktrees import without_worktree_paths
from kerneltrend.measuring.paired import LoadedSide, PairedSuite
from kerneltrend.measuring.recording import machine_of, uninterrupted
from results_db.folders.scratch import scratch_folder
from results_db.model.errors import UnavailableError
from results_db.model.explanations import Explanation, Outcome
from results_db.model.profiles import Profile, Stacks
from results_db.model.records import new_run_id, now
from results_db.stats.differences import from_pairs
from results_db.store.explanations import add_explanation
from results_db.verdicts.comparisons.rows import Row
from results_db.verdicts.explaining.account import Account, account_of, without_difference
from results_db.verdicts.explaining.difference import Difference

# Of a sampling profiler, each in fresh processes. More than the fewest only if no cause shows,
# and only those that end before the deadline.
_FEWEST_ROUNDS, _MOST_ROUNDS = 2, 5
_LARGEST_SOURCE = 5_000_000
Sides = tuple[LoadedSide, LoadedSide]


class Explained(NamedTuple):
    explanation: Explanation
    profiles: Sequence[Profile] = ()  # of the base and the head


def difference_of(row: Row, log_ratios: Sequence[float]) -> Difference:
    """From a row that has a base and a ratio."""
    assert row.base is not None and row.ratio is not None
    error = from_pairs(log_ratios).error if len(log_ratios) > 1 else 0
    return Difference(
        row.quantity, row.verdict, row.base, math.log(row.ratio), error, row.threshold, row.note
    )


def explain_difference(
    paired: PairedSuite,
    sides: Sides,
    difference: Difference,
    always_profile: bool = False,
    notes: Sequence[str] = (),
    deadline: float = math.inf,
) -> Explained:
    """And store it. Raises ProfileFailed if no profiler works. `deadline` is monotonic."""
    explained = Explained(
        _explanation(paired, sides, difference, without_difference(difference), "", notes)
    )
    if difference.is_real or always_profile:
        explained = _by_first_that_works(paired, sides, difference, notes, deadline)
    try:
        with uninterrupted():
            add_explanation(paired.project.store, explained.explanation)
    except UnavailableError as error:
        paired.observer.warn(f"the explanation is not stored: {error}")
    return explained


def _by_first_that_works(
    paired: PairedSuite, sides: Sides, difference: Difference, notes: Sequence[str], deadline: float
) -> Explained:
    case, metric = difference.quantity[:2]
    faults: list[str] = []
    for kind in sides[1].runner.profilers(case, metric, max(difference.base, difference.head)):
        try:
            for profiles in _rounds(paired, sides, difference, kind, deadline):
                readers = (
                    partial(_source, sides[0].checkout.root),
                    partial(_source, sides[1].checkout.root),
                )
                account = account_of(difference, profiles[0], profiles[1], readers)
                if account.outcome is not Outcome.NO_CAUSE:
                    break
        except ProfileFailed as failure:
            faults.append(f"{kind.name} failed: {without_worktree_paths(str(failure))}")
            continue
        return Explained(
            _explanation(paired, sides, difference, account, kind.name, [*notes, *faults]), profiles
        )
    raise ProfileFailed("\n".join(faults) or f"no profiler can see this case's {metric}")


def _rounds(
    paired: PairedSuite, sides: Sides, difference: Difference, kind: type[Profiler], deadline: float
) -> Iterator[list[Profile]]:
    """Both sides' profiles so far, whenever they are enough to judge by."""
    case, metric = difference.quantity[:2]
    found: dict[int, Profile] = {}
    for side in sides:
        side.runner.close()
    for turn in range(_MOST_ROUNDS if kind.is_sampled else 1):
        started = time.monotonic()
        for at in (turn % 2, 1 - turn % 2):
            paired.observer.doing(
                f"profiling {sides[at].commit[:10]} with {kind.name}: {case.name}"
            )
            with scratch_folder() as folder:
                profiler = kind(folder, metric, max(difference.base, difference.head))
                profile = sides[at].runner.profile(case, profiler)
            earlier = found.setdefault(at, profile)
            if turn and isinstance(earlier, Stacks) and isinstance(profile, Stacks):
                earlier.stretches += profile.stretches
        if turn + 1 >= _FEWEST_ROUNDS or not kind.is_sampled:
            yield [found[0], found[1]]
            if 2 * time.monotonic() - started > deadline:
                return


def _source(root: Path, file: str) -> str:
    with suppress(OSError), (root / file).open(errors="replace") as stream:
        text = stream.read(_LARGEST_SOURCE)
        return "" if "\0" in text else text  # without debug information, the file is a program
    return ""


def _explanation(
    paired: PairedSuite,
    sides: Sides,
    difference: Difference,
    account: Account,
    profiler: str,
    notes: Sequence[str],
) -> Explanation:
    (base, head), quantity = sides, difference.quantity
    return Explanation(
        new_run_id(), now(), quantity.case, quantity.metric,
        machine_of(head.listing, paired.machine), base.commit, head.commit,
        base.dirty or head.dirty, base_value=difference.base, head_value=difference.head,
        value_unit=quantity.unit, profiler=profiler,
        **account._replace(notes=(*notes, *account.notes))._asdict(),
    )  # fmt: skip
