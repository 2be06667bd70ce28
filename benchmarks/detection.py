"""The detector's accuracy, and its speed beside asv's.

    python benchmarks/detection.py [FOLDER]

Needs asv. FOLDER holds labelled corpora (`injected`, `latency` and `quiet`, as `.jsonl.gz`) and
their scorer, `score.py`. Unconfirmed jumps count as alarms.
"""

import sys
import time
from pathlib import Path

import numpy as np
import synthetic
from asv.step_detect import detect_steps
from reporting import print_table, verdict

from results_db.stats.steps.detection import analyse


def alarms(values: object) -> list[int]:
    return [shift.start for shift in analyse(np.array(values, float)).shifts]


def corpora(folder: Path) -> None:
    sys.path.insert(0, str(folder))
    from score import load_corpus, score

    rows = []
    for name, figure, limit in [
        ("injected", "f1", 0.93),
        ("latency", "f1", 0.52),
        ("quiet", "false_alarms_per_1000", 0.5),
    ]:
        corpus = load_corpus(folder / f"{name}.jsonl.gz")
        ours = getattr(score(corpus, {s.id: alarms(s.values) for s in corpus}), figure)
        steps = {s.id: [step[0] for step in detect_steps(list(s.values))[1:]] for s in corpus}
        met = ours >= limit if figure == "f1" else ours <= limit
        theirs = getattr(score(corpus, steps), figure)
        rows.append([name, figure, f"{ours:.3f}", f"{theirs:.3f}", f"{limit}, {verdict(met)}"])
    print_table(["corpus", "figure", "kerneltrend", "asv", "target"], rows)


def unseen() -> None:
    rng, rows = np.random.default_rng(2024), []
    for kind in synthetic.NOISES:
        f1 = synthetic.f1(
            [(cuts, alarms(v)) for v, cuts in (synthetic.with_steps(kind, rng) for _ in range(300))]
        )
        shifts = [analyse(synthetic.with_drift(kind, rng)).shifts for _ in range(100)]
        drifts = sum(any(shift.end > shift.start for shift in each) for each in shifts)
        rows.append([kind, f"{f1:.3f}", drifts, verdict(f1 >= 0.9 and drifts >= 90)])
    print_table(["noise", "F1 on steps", "drifts of 100 called drifts", "0.90 and 90"], rows)


def speed() -> None:
    """A thousand series of a thousand points, a tenth of them with a step. Processor time, with
    the two taking turns, so that other load on the machine falls on both alike."""
    rng, seconds = np.random.default_rng(0), [0.0, 0.0]
    for number in range(1000):
        levels = (np.arange(1000) >= rng.integers(1000)) * 0.2 * (number % 10 == 0)
        values = synthetic.noisy("plain", levels, rng.uniform(0.003, 0.05), rng)
        values[rng.random(1000) < 0.003] *= 2
        for side, (detector, given) in enumerate(
            [(analyse, values), (detect_steps, values.tolist())]
        ):
            start = time.process_time()
            detector(given)
            seconds[side] += time.process_time() - start
    ratio = seconds[1] / seconds[0]
    print_table(
        ["a million points", "kerneltrend", "asv", "at most 1/25"],
        [["s", f"{seconds[0]:.2f}", f"{seconds[1]:.1f}", f"1/{ratio:.0f}, {verdict(ratio >= 25)}"]],
    )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        corpora(Path(sys.argv[1]))
    unseen()
    speed()
