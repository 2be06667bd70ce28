"""Each launch, copy and wait of a GPU call, from the device's own trace."""

import json
from dataclasses import asdict, replace
from time import perf_counter

from collector.backends.base import Backend
from collector.backends.timers import Call
from collector.instruments.profilers.base import ProfileFailed, Profiler
from collector.instruments.profilers.own_code import OwnCode
from collector.instruments.profilers.symbols import demangled, plain_name
from results_db.model.profiles import Launch, Launches

_WARM_UP_S = 0.2  # for the clocks to rise
_FEWEST_CALLS, _MOST_CALLS, _TRACED_S = 3, 25, 2.0


class DeviceTrace(Profiler):
    name = "CUPTI"

    def start(self, backend: Backend) -> None:
        backend.watch_launches()
        self._backend = backend

    def record(self, run: Call, prepare: Call) -> None:
        deadline = perf_counter() + _WARM_UP_S
        while perf_counter() < deadline:
            prepare()
            run()
            self._backend.synchronize()
        calls: list[list[Launch]] = []
        deadline = perf_counter() + _TRACED_S
        while len(calls) < (_MOST_CALLS if perf_counter() < deadline else _FEWEST_CALLS):
            prepare()
            calls.append(self._backend.launches(run))
        (self.folder / "launches.json").write_text(json.dumps(calls, default=asdict))

    def read(self, own: OwnCode) -> Launches:
        import msgspec  # which a worker may lack

        text = (self.folder / "launches.json").read_bytes()
        calls = msgspec.json.decode(text, type=list[list[Launch]])
        if not any(calls):
            raise ProfileFailed("it saw no work on the device")
        return Launches(
            [[replace(x, name=plain_name(demangled(x.name))) for x in call] for call in calls]
        )
