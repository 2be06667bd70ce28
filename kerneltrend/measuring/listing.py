"""Loading suites in the user's own tree, and refusing a request that they cannot meet."""

from collections.abc import Sequence
from contextlib import closing

from collector.engine.selection import Request, reject_unknown
from collector.observer import Observer
from collector.runners.kernels.messages import Listing
from collector.runners.kernels.suite import PythonSuite
from collector.runners.suite import Suite
from collector.workspace.checkout import Checkout
from kerneltrend.project import Project
from results_db.model.errors import UnavailableError, UserError, unknown_name
from results_db.model.records import Case


def list_cases(
    project: Project, suites: Sequence[Suite], request: Request, observer: Observer
) -> list[Case]:
    listings = []
    for suite, checkout in zip(
        suites, build_in_place(project, suites, request, observer), strict=True
    ):
        with closing(suite.runner(checkout, request, observer.tick)) as runner:
            listings.append(runner.listing())
    reject_empty(request, listings)
    return request.share_of(case for listing in listings for case in listing.cases)


def build_in_place(
    project: Project, suites: Sequence[Suite], request: Request, observer: Observer
) -> list[Checkout]:
    checkouts: list[Checkout] = []
    for suite in suites:
        if isinstance(suite, PythonSuite) and not suite.file.is_file():
            raise UserError(f"suite {suite.name}: there is no file {suite.file}")
        checkout = project.own_checkout(suite, request.shard)
        if checkout not in checkouts:
            build(suite, checkout, observer)
        checkouts.append(checkout)
    return checkouts


def build(suite: Suite, checkout: Checkout, observer: Observer) -> None:
    settings = suite.settings
    observer.doing(f"building for {suite.name}")
    checkout.run_build(settings.build, settings.python, settings.build_timeout, observer.tick)
    observer.doing(f"loading {suite.name}")


def reject_empty(request: Request, listings: Sequence[Listing]) -> None:
    """Raise if the request, or any one `-k` of it, selects nothing."""
    reject_unknown(request, [listing.known for listing in listings])
    cases = [case for listing in listings for case in listing.cases]
    kernels = [kernel for listing in listings for kernel in listing.known.kernels]
    backends = [name for listing in listings for name in listing.known.backends]
    narrowed = request.patterns or request.precisions or request.sizes
    if not cases and not narrowed and backends and request.backend not in backends:
        available = ", ".join(dict.fromkeys(backends))
        raise UnavailableError(f"no case runs on backend {request.backend}. Available: {available}")
    for pattern in request.patterns:
        if not any(Request(patterns=[pattern]).matches(case) for case in cases):
            for word in pattern.split():
                if word.isidentifier() and not any(word in kernel for kernel in kernels):
                    raise unknown_name("kernel", word, kernels)
            raise UserError(f"-k {pattern!r} matches no case; `list` without it shows them")
    if not cases:
        precisions = f" in precision {','.join(request.precisions)}" if request.precisions else ""
        raise UserError(f"no case runs on backend {request.backend}{precisions} with these options")
