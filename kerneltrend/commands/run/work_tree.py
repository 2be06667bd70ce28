"""Measuring the user's own tree as it stands."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from collector.engine.selection import Request
from collector.observer import Observer
from collector.runners.suite import Suite
from kerneltrend.measuring.empty_selection import reject_empty
from kerneltrend.measuring.recording import Recording, new_run
from kerneltrend.project import Project
from kerneltrend.project.git_history import record_history
from results_db.model.records import now
from results_db.store.writing import prepare


def measure_here(
    project: Project,
    suites: Sequence[Suite],
    request: Request,
    machine: str | None,
    observer: Observer,
) -> None:
    head = project.repository.head() if project.repository else None
    dirty = project.is_dirty()

    def became_dirty() -> bool:
        """Each round loads the code anew, so an edit or a checkout during the run taints it."""
        return bool(
            project.repository and (project.repository.head() != head or project.is_dirty())
        )

    with ExitStack() as stack:
        recordings, listings = [], []
        workspace = project.workspace(observer, request.shard)
        for suite, checkout in [(suite, workspace.work_tree(suite)) for suite in suites]:
            recordings.append(Recording(project.store, suite, checkout, request, observer))
            runner = stack.enter_context(closing(recordings[-1].runner))
            listings.append(runner.listing())
            if len(suites) > 1:  # an idle worker would hold GPU memory
                runner.close()
        reject_empty(request, listings)

        prepare(project.store)
        commit = head or f"{now():%Y-%m-%dT%H:%M:%SZ}"
        if head is None:
            observer.warn(f"no git commit here, so the results are filed under the time, {commit}")
        else:
            record_history(project, [head])
        total, done = sum(len(request.share_of(listing.cases)) for listing in listings), 0
        if not total:
            observer.warn(f"no case falls to shard {request.shard}/{request.shards}")
        for recording, listing in zip(recordings, listings, strict=True):
            if cases := request.share_of(listing.cases):
                identified = recording.runner.identified()
                run = new_run(recording.suite, request, identified, commit, machine)
                share = observer.share(done / total, len(cases) / total)
                recording.record(replace(run, dirty=dirty), cases, share, became_dirty)
                done += len(cases)
