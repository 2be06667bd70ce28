"""`list`: the cases that a request selects."""

from collections.abc import Sequence
from contextlib import closing

from collector.engine.selection import Request
from collector.observer import Observer
from collector.runners.suite import Suite
from kerneltrend.measuring.empty_selection import reject_empty
from kerneltrend.project import Project
from results_db.model.records import Case


def list_cases(
    project: Project, suites: Sequence[Suite], request: Request, observer: Observer
) -> list[Case]:
    listings = []
    workspace = project.workspace(observer, request.shard)
    for suite in suites:
        with closing(suite.runner(workspace.work_tree(suite), request, observer.tick)) as runner:
            listings.append(runner.listing())
    reject_empty(request, listings)
    return request.share_of(case for listing in listings for case in listing.cases)
