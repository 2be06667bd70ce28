"""`nodes run`: every rank measures, and rank 0 alone stores."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from collector.backends import backend_class, open_backend
from collector.backends.base import Backend
from collector.cluster.launcher import is_bound
from collector.cluster.sections import measure_section
from collector.cluster.world import World
from collector.engine.api import Skip
from collector.engine.checks.outputs import WrongOutput
from collector.observer import Observer
from collector.system.host import default_machine_name
from collector.system.versions import allowed_variables, python_versions
from results_db.model.cluster_runs import ClusterRun
from results_db.model.cluster_sections import SECTIONS
from results_db.model.errors import FindingError, UserError
from results_db.model.names import format_pairs
from results_db.model.records import Machine, new_run_id, now


class Plan(NamedTuple):
    backend: str
    threads: int
    flops: int | None
    iterations: int
    machine: str | None


def run_on_cluster(world: World, store: Path | None, plan: Plan, observer: Observer) -> ClusterRun:
    """Only rank 0 has a store, so no other rank loads DuckDB or pandas."""
    if store:
        from results_db.store.cluster_runs import add_cluster_results
        from results_db.store.writing import prepare

        prepare(store)
    device = backend_class(plan.backend).device_for_rank(world.local_rank)
    backend = open_backend(plan.backend, device)
    run, stored = _described(world, backend, plan, observer), 0
    for index, section in enumerate(SECTIONS):
        world.step = f"measuring {section}"
        observer.progress(index / len(SECTIONS))
        observer.doing(str(section))
        try:
            with threadpool_limits(plan.threads):
                results = measure_section(
                    world, backend, section, run.flops, run.iterations, plan.threads
                )
        except Skip as skip:
            observer.warn(f"skipped {section}, because of {skip}")
            continue
        except WrongOutput as wrong:
            raise FindingError(f"{section} gave a wrong result: {wrong}") from wrong
        finally:
            backend.recover()
        if store:
            add_cluster_results(store, run, results)
            stored += 1
    if store and not stored:
        raise UserError(f"no benchmark can run with --flops {run.flops:g}")
    return run


def _described(world: World, backend: Backend, plan: Plan, observer: Observer) -> ClusterRun:
    places = world.gather((backend.processor(), world.node, backend.identity()))
    models = Counter([model for model, *_ in places] or [backend.processor()])
    if len(models) > 1:
        observer.warn(f"the ranks run on different models: {', '.join(models)}")
    if backend.is_gpu and len(set(places)) < len(places):
        observer.warn("some ranks share a GPU, and will slow each other; start one rank per GPU")
    if not backend.is_gpu and world.local_size > 1 and not is_bound(plan.threads):
        observer.warn(
            "the ranks are not bound to cores, so some may share one and look slow; "
            "use mpirun --bind-to core, or srun --cpu-bind=cores"
        )
    processor = models.most_common(1)[0][0]
    versions = {"threads": str(plan.threads)} | backend.versions() | allowed_variables()
    if world.rank == 0:
        versions |= python_versions(Path.cwd(), backend.libraries)
    return ClusterRun(
        new_run_id(),
        now(),
        Machine(plan.machine or default_machine_name(processor), processor),
        backend.name,
        plan.flops or backend.cluster_flops,
        plan.iterations,
        format_pairs(versions),
    )
