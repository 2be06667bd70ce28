"""The worker's side of the conversation: load a suite, then measure what is asked."""

import faulthandler
import json
import pickle
import socket
from contextlib import suppress
from pathlib import Path

from collector.runners.kernels.failures import describe
from collector.runners.kernels.messages import Assignment, Done, Fingerprint, Job, Loaded, Step
from results_db.model.records import Case


def serve(descriptor: int) -> None:
    faulthandler.enable(all_threads=False)
    with suppress(OSError):  # if memory runs out, let the kernel kill us and not the parent
        Path("/proc/self/oom_score_adj").write_text("1000")
    link = socket.socket(fileno=descriptor)
    link.set_inheritable(False)
    requests = link.makefile("rb")

    def send(answer: Loaded | Fingerprint | Done) -> None:
        link.sendall(json.dumps(answer, default=vars).encode() + b"\n")

    assignment: Assignment = pickle.load(requests)
    try:
        from collector.runners.kernels.loaded_suite import LoadedSuite

        suite = LoadedSuite(assignment)
    except BaseException as error:  # a suite may even call sys.exit
        send(Loaded(None, describe(error, Path(assignment.root)), type(error).__name__))
        return
    send(Loaded(suite.listing))
    while requests.peek(1):
        job: Job | Case = pickle.load(requests)
        if isinstance(job, Case):
            send(Fingerprint(suite.fingerprint(job)))
            continue
        measurement = suite.measure(job)
        holding = job.step in (Step.HOLD, Step.SAMPLE) and measurement.plan is not None
        send(Done(measurement, usable=holding or suite.recover(), unused=suite.unused))
