"""The worker's side of the conversation: load a suite, then measure what is asked."""

import faulthandler
import json
import socket
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from collector.runners.kernels.failures import describe
from collector.runners.kernels.messages import Assignment, Job


def serve(descriptor: int) -> None:
    faulthandler.enable(all_threads=False)
    with suppress(OSError):  # if memory runs out, let the kernel kill us and not the parent
        Path("/proc/self/oom_score_adj").write_text("1000")
    link = socket.socket(fileno=descriptor)
    link.set_inheritable(False)
    lines = link.makefile(encoding="utf-8")

    def send(**message: Any) -> None:
        link.sendall(json.dumps(message).encode() + b"\n")

    assignment = Assignment.from_json(json.loads(lines.readline()))
    try:
        from collector.runners.kernels.loaded_suite import LoadedSuite

        bench = LoadedSuite(assignment)
    except BaseException as error:  # a suite may even call sys.exit
        send(refusal=describe(error, Path(assignment.root)), kind=type(error).__name__)
        return
    send(listing=asdict(bench.listing))
    for line in lines:
        job = Job.from_json(json.loads(line))
        measurement = bench.measure(job)
        holding = job.step != "round" and measurement.plan is not None
        send(measurement=vars(measurement), usable=holding or bench.recover())
