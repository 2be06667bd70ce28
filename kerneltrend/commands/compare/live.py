"""`compare --run`: both sides built and measured now, in turn."""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import replace
from typing import TypeVar

from collector.engine.pairing import Pairing
from collector.engine.rounds import CaseRounds
from collector.engine.runner import Listing, SuiteNotLoaded
from collector.workspace.checkout import BuildFailed
from collector.workspace.worktrees import without_worktree_paths
from kerneltrend.commands.compare.worst import explain_worst
from kerneltrend.measuring.empty_selection import reject_empty
from kerneltrend.measuring.paired import LoadedSide, PairedSuite, results_of
from kerneltrend.measuring.recording import machine_of
from kerneltrend.project.git_history import record_history
from results_db.model.records import Purpose
from results_db.store.writing import prepare
from results_db.verdicts.comparisons.paired import TIME_RAN_OUT, needs_no_more, paired_rows
from results_db.verdicts.comparisons.rows import Comparison, Row, Verdict

Entered = TypeVar("Entered")


def compare_live(
    suites: Sequence[PairedSuite], comparison: Comparison, time_limit_s: float, explain: bool
) -> None:
    """Fill in a comparison. A side without a commit is the user's own tree."""
    project = suites[0].project
    repository = project.repository_for("--run")
    prepare(project.store)
    commits = [comparison.base.commit, comparison.head.commit]
    record_history(project, [each or repository.commit("HEAD") for each in commits])
    listings: list[Listing] = []
    count, done = sum(len(each.suite.requests(each.request)) for each in suites), 0
    with closing(_loaded(suites, commits)) as loaded:
        for paired, base, head in loaded:
            listings += [side.listing for side in (base, head) if isinstance(side, LoadedSide)]
            done += 1
            if isinstance(base, str) or isinstance(head, str):
                _explain_failure(comparison, paired, base, head)
                continue
            started, share_s = time.monotonic(), time_limit_s / (count - done + 1)
            progress = paired.observer.share((done - 1) / count, 1 / count)
            measured, pairings = _measure(paired, base, head, share_s, progress)
            ratios = {q: own for each in pairings for q, own in each.log_ratios.items()}
            rows = paired_rows(
                project.config.decisions,
                machine_of(head.listing, paired.machine).name,
                list(map(results_of, measured)),
                ratios,
                len(ratios) * count,
            )
            comparison.rows += rows
            if explain:
                explain_worst(comparison, paired, (base, head), rows, ratios, started + share_s)
            time_limit_s = max(1, time_limit_s - (time.monotonic() - started))
    comparison.tidy()
    if len(listings) == 2 * count:
        reject_empty(suites[0].request, listings)
    if any(TIME_RAN_OUT in row.note for row in comparison.rows):
        comparison.notes.append(
            "Some cases got too few rounds; raise --time-limit, or select fewer."
        )


def _loaded(
    suites: Sequence[PairedSuite], commits: Sequence[str | None]
) -> Generator[tuple[PairedSuite, LoadedSide | str, LoadedSide | str], None, None]:
    """Each suite with each of its instruments, from one build. A side that failed is its reason."""
    for suite in suites:
        with ExitStack() as built:
            checkouts = [_entered(built, suite.workspace.ready(suite.suite, c)) for c in commits]
            for request in suite.suite.requests(suite.request):
                paired = replace(suite, request=request)
                with ExitStack() as loaded:
                    base, head = (
                        own if isinstance(own, str) else _entered(loaded, paired.load_in(own, at))
                        for own, at in zip(checkouts, commits, strict=True)
                    )
                    yield paired, base, head
                if isinstance(base, str) or isinstance(head, str):
                    break


def _entered(stack: ExitStack, context: AbstractContextManager[Entered]) -> Entered | str:
    try:
        return stack.enter_context(context)
    except (BuildFailed, SuiteNotLoaded) as failure:
        return without_worktree_paths(str(failure))


def _explain_failure(
    comparison: Comparison, paired: PairedSuite, base: LoadedSide | str, head: LoadedSide | str
) -> None:
    for side, name in ((base, comparison.base), (head, comparison.head)):
        if isinstance(side, str):
            comparison.notes.append(f"{paired.suite.name} could not be measured at {name}: {side}")
    if isinstance(base, LoadedSide):
        machine, note = machine_of(base.listing, paired.machine).name, str(head).splitlines()[0]
        comparison.rows += [
            Row(base.runner.quantity_of(case), machine, Verdict.FAILED, note=note)
            for case in base.listing.cases
        ]


def _measure(
    paired: PairedSuite,
    base: LoadedSide,
    head: LoadedSide,
    time_limit_s: float,
    progress: Callable[[float], None],
) -> tuple[list[list[CaseRounds]], list[Pairing]]:
    decisions = paired.project.config.decisions
    shared = set(base.listing.cases) & set(head.listing.cases)
    pairings = [Pairing(case) for case in head.listing.cases if case in shared]
    measured = [[pairing.measured[side] for pairing in pairings] for side in (0, 1)]
    runs = [paired.run_of(side, Purpose.COMPARISON) for side in (base, head)]

    def settled(pairing: Pairing) -> bool:
        rows = sum(len(each.log_ratios) for each in pairings)
        sides = [each.results() for each in pairing.measured]
        return needs_no_more(decisions, sides, pairing.log_ratios, rows)

    complete = False
    try:
        for side, own in zip((base, head), measured, strict=True):
            for case in (case for case in side.listing.cases if case not in shared):
                own.append(
                    CaseRounds(
                        case, [side.runner.measure(case, paired.suite.settings.budget, None)]
                    )
                )
        paired.measure_pairs((base, head), pairings, settled, time_limit_s, progress)
        complete = True
    finally:
        for run, own in zip(runs, measured, strict=True):
            paired.store(replace(run, complete=complete), results_of(own))
    return measured, pairings
