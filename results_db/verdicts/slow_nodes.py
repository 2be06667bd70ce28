"""From one section's timings to slow ranks, nodes and iterations, and hot cores."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from results_db.model.cluster_runs import Reading, Timings
from results_db.model.names import natural_key
from results_db.stats import stragglers
from results_db.verdicts.terms import Method

_USUAL_SOCKETS = 2
_FEWEST_TO_CLUSTER = 90
_MOST_ITERATIONS = 100
# Standard errors. A total that k stalls alone have raised lies √k above the rest, so this takes 6.
_SUSTAINED = 2.5


class Rules(NamedTuple):
    method: Method = Method.ROBUST
    threshold: float = 0.05
    ranks_per_node: int | None = None  # None: as counted, node by node
    sockets_per_node: int | None = None


class Node(NamedTuple):
    name: str
    members: NDArray[np.intp]  # indices into the timings
    slow_ranks: int
    mean: float  # of its ranks' totals
    slow: bool


class SlowIteration(NamedTuple):
    rank: int
    node: str
    iteration: int  # from 0
    seconds: float
    ratio: float


class HotCore(NamedTuple):
    reading: Reading
    socket_mean: float


@dataclass(frozen=True)
class Diagnosis:
    reference: float  # a healthy total
    limit: float
    slow: NDArray[np.bool_]  # for each rank
    nodes: list[Node]  # fastest first
    slow_iterations: list[SlowIteration]  # each rank's worst; worst first
    hot_cores: list[HotCore]
    notes: list[str]

    @property
    def slow_nodes(self) -> list[Node]:
        return [node for node in reversed(self.nodes) if node.slow]


def diagnose(timings: Timings, rules: Rules) -> Diagnosis:
    by_node = defaultdict(list)
    for index, name in enumerate(timings.node):
        by_node[name].append(index)
    members = {name: np.array(by_node[name]) for name in sorted(by_node, key=natural_key)}
    sockets = rules.sockets_per_node or timings.sockets_per_node or _USUAL_SOCKETS
    quorums = {
        name: math.ceil((rules.ranks_per_node or len(own)) / sockets)
        for name, own in members.items()
    }
    if rules.method is Method.ROBUST:
        found = _robustly(timings, members, quorums, rules.threshold)
    elif rules.method is Method.CLUSTER:
        found = stragglers.by_cluster(timings.total)
    else:
        found = stragglers.by_mean(timings.total, rules.threshold)
    nodes = []
    for name, own in members.items():
        count, mean = int(found.slow[own].sum()), float(timings.total[own].mean())
        nodes.append(Node(name, own, count, mean, count >= quorums[name]))
    return Diagnosis(
        *found,
        sorted(nodes, key=lambda node: node.mean),
        _slow_iterations(timings, rules),
        hot_cores(timings.readings, rules.threshold),
        _caveats(timings, found, rules),
    )


def _robustly(
    timings: Timings,
    members: dict[str, NDArray[np.intp]],
    quorums: dict[str, int],
    threshold: float,
) -> stragglers.Stragglers:
    """Nodes are judged too: a socket's worth of ranks shows what is lost in one rank's noise."""
    total = timings.total
    skew = stragglers.skew_within(total[own] for own in members.values())
    reference, limit, slow = stragglers.by_healthy_group(total, threshold, skew)
    full = [name for name, own in members.items() if quorums[name] <= len(own)]
    if full:
        paces = np.array([np.sort(total[members[name]])[-quorums[name]] for name in full])
        nodes = stragglers.by_healthy_group(paces, threshold, skew)
        for at in np.flatnonzero(nodes.slow):
            own = members[full[at]]
            slow[own] |= total[own] > max(nodes.limit, (1 + threshold) * reference)
    slow &= total - reference > _SUSTAINED * timings.total_error
    return stragglers.Stragglers(reference, limit, slow)


def _slow_iterations(timings: Timings, rules: Rules) -> list[SlowIteration]:
    if timings.times is None:
        return []
    known = np.flatnonzero(timings.times[:, 0] > 0)
    times = timings.times if len(known) == len(timings.times) else timings.times[known]
    if not len(known):
        return []
    if rules.method is Method.ROBUST:
        usual, limits = stragglers.iteration_limits(times, rules.threshold)
    else:
        usual = np.nanmean(times, axis=1)
        limits = (1 + rules.threshold) * usual
    worst, at = np.nanmax(times, axis=1), np.nanargmax(times, axis=1)
    rows = sorted(np.flatnonzero(worst > limits), key=lambda row: usual[row] / worst[row])
    return [
        SlowIteration(
            int(timings.rank[known[row]]), timings.node[known[row]], int(at[row]),
            float(worst[row]), float(worst[row] / usual[row]),
        )
        for row in rows[:_MOST_ITERATIONS]
    ]  # fmt: skip


def hot_cores(readings: Iterable[Reading], threshold: float) -> list[HotCore]:
    """Those above their socket's mean, hottest first. Of a core's readings the highest counts."""
    sockets: dict[object, dict[int | None, Reading]] = defaultdict(dict)
    for reading in sorted((r for r in readings if r.celsius), key=lambda r: r.celsius or 0):
        sockets[reading.node, reading.socket][reading.core] = reading
    found = []
    for cores in sockets.values():
        mean = statistics.fmean(each.celsius or 0 for each in cores.values())
        found += [
            HotCore(r, mean) for r in cores.values() if (r.celsius or 0) > (1 + threshold) * mean
        ]
    return sorted(found, key=lambda hot: -(hot.reading.celsius or 0))


def _caveats(timings: Timings, found: stragglers.Stragglers, rules: Rules) -> list[str]:
    ranks, notes = len(timings.total), []
    if ranks == 1:
        return ["One rank has nothing to be compared with; start more with mpirun or srun."]
    if rules.method is Method.CLUSTER and ranks < _FEWEST_TO_CLUSTER:
        notes.append(f"Clustering is unreliable below {_FEWEST_TO_CLUSTER} ranks.")
    margin = max(found.limit / found.reference, 1 + rules.threshold)
    faster = int((timings.total * margin < found.reference).sum())
    if rules.method is not Method.MEAN and faster > ranks / 20:
        notes.append(
            f"{faster:,} of {ranks:,} ranks are clearly faster than the reference, "
            "so most ranks may be slow, or the hardware is mixed."
        )
    return notes


def chosen_hosts(diagnosis: Diagnosis, wanted: int | None) -> tuple[list[str], list[str]]:
    """The nodes to use, fastest first, and all the others."""
    hosts = [node.name for node in diagnosis.nodes if not node.slow][:wanted]
    return hosts, sorted({node.name for node in diagnosis.nodes} - set(hosts), key=natural_key)
