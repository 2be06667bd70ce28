"""What `nodes report` prints."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from rich.text import Text

from kerneltrend.commands.nodes.report import ClusterReport
from kerneltrend.reports import tables
from results_db.model.names import natural_key
from results_db.model.units import SECONDS, counted, format_change, format_value

_MOST_ROWS = 20


def show_cluster_report(report: ClusterReport, as_json: bool) -> None:
    document = _document(report)
    if as_json:
        tables.print_json(document)
        return
    console, found, total = tables.console(), report.diagnosis, report.timings.total
    console.print(f"{report.section} of {report.source}", soft_wrap=True)
    spread = (
        f"{len(total):,} ranks on {counted(len(found.nodes), 'node')} took from "
        f"{_time(total.min())} to {_time(total.max())} for all iterations. By the "
        f"{report.rules.method} method, {_time(found.reference)} is healthy, and one rank's limit "
        f"is {format_change(found.limit / found.reference)}."
    )
    alone = f"It took {_time(total[0])} for all iterations."
    console.print(f"{spread if len(total) > 1 else alone}\n", soft_wrap=True)
    _section(
        "Nodes with slow ranks",
        (["node"], ["slow ranks", "mean time"], [""]),
        [
            (n["node"], f"{n['slow_ranks']} of {n['ranks']}", format_change(n["ratio"]),
             Text("slow", "red") if n["slow"] else "")
            for n in document["nodes"] if n["slow_ranks"]
        ],
    )  # fmt: skip
    _section(
        "Slow ranks",
        (["rank", "node"], ["total", "change"], []),
        [
            (str(r["rank"]), r["node"], _time(r["total"]), format_change(r["ratio"]))
            for r in document["slow_rank_details"]
        ],
    )
    _section(
        "Slow iterations, each rank's worst",
        (["rank", "node"], ["iteration", "time", "change"], []),
        [
            (str(i.rank), i.node, str(i.iteration), _time(i.seconds), format_change(i.ratio))
            for i in found.slow_iterations
        ],
        most=5,
    )
    _section(
        "Hot GPUs" if report.on_gpus else "Hot cores",
        (["node"], ["socket", "GPU" if report.on_gpus else "core", "°C", "mean °C"], []),
        [
            (c.node, str(c.socket), str(c.core), f"{c.celsius:g}", f"{mean:.1f}")
            for c, mean in found.hot_cores
        ],
    )
    slow = counted(len(found.slow_nodes), "slow node"), counted(int(found.slow.sum()), "slow rank")
    console.print(Text(f"{' and '.join(slow)}.", "bold"))
    if report.excluded:
        console.print(f"For Slurm: --exclude={','.join(report.excluded)}", soft_wrap=True)
    for note in report.notes:
        console.print(note, soft_wrap=True)


def _section(
    title: str,
    columns: tuple[list[str], list[str], list[str]],
    rows: Sequence[Sequence[str | Text]],
    most: int = _MOST_ROWS,
) -> None:
    if not rows:
        return
    console, table = tables.console(), tables.table(*columns)
    for row in rows[:most]:
        table.add_row(*row)
    console.print(Text(title, "bold"), table, sep="\n")
    left_out = len(rows) - most
    console.print(f"  and {left_out:,} more, in --format json\n" if left_out > 0 else "")


def _time(seconds: float) -> str:
    return format_value(seconds, SECONDS)


def _document(report: ClusterReport) -> dict[str, Any]:
    found, timings = report.diagnosis, report.timings
    slow = np.flatnonzero(found.slow)
    return {
        "source": report.source,
        **report.section._asdict(),
        "method": report.rules.method,
        "threshold": report.rules.threshold,
        "ranks": len(timings.rank),
        "reference": found.reference,
        "limit": found.limit,
        "slow_ranks": timings.rank[slow].tolist(),
        "slow_nodes": sorted((node.name for node in found.slow_nodes), key=natural_key),
        "hosts": report.hosts,
        "exclude": report.excluded,
        "nodes": [
            {
                "node": node.name,
                "ranks": len(node.members),
                "slow_ranks": node.slow_ranks,
                "ratio": node.mean / found.reference,
                "slow": node.slow,
            }
            for node in sorted(found.nodes, key=lambda node: (not node.slow, -node.mean))
        ],
        "slow_rank_details": [
            {
                "rank": int(timings.rank[at]),
                "node": timings.node[at],
                "total": float(timings.total[at]),
                "ratio": float(timings.total[at] / found.reference),
            }
            for at in slow[np.argsort(-timings.total[slow])]
        ],
        "slow_iterations": [each._asdict() for each in found.slow_iterations],
        "hot_cores": [core._asdict() | {"socket_mean": mean} for core, mean in found.hot_cores],
        "notes": report.notes,
    }
