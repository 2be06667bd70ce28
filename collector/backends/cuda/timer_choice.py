"""Finding, once for each case, the most exact timer that sees all of its work."""

import statistics
import time

from collector.backends.cuda.gate import Stopwatch
from collector.backends.cuda.timers import AllStreamsGateTimer, GateTimer
from collector.backends.cupy_events import TRIAL_S, EventChoice, work_was_left
from collector.backends.timers import Call, Timer, TimerUnfit

_LEAST_WORK_S = 0.3e-6  # an empty kernel takes about 1 µs
_JOIN_NOISE_S = 3e-6


class TimerChoice(EventChoice):
    _stopwatch: Stopwatch

    def __init__(self) -> None:
        super().__init__(Stopwatch())
        self._kinds: list[type[GateTimer]] = [GateTimer]
        if self._stopwatch.can_hold_all_streams:
            self._kinds.append(AllStreamsGateTimer)
        # Used only to tell whether a timer saw any work; never subtracted from a result.
        self._idle_s = {
            kind: _typical_total(kind(lambda: None, None, self._stopwatch)) for kind in self._kinds
        }

    def named(self, name: str, run: Call, prepare: Call | None) -> Timer:
        for kind in self._kinds:
            if kind.name == name:
                return kind(run, prepare, self._stopwatch)
        return super().named(name, run, prepare)

    def best_for(self, run: Call, prepare: Call | None) -> Timer:
        plain = self._plain_timing(run, prepare)
        # Against device-synchronised wall time: had all work ended when the events did?
        events_suffice = not work_was_left(plain)
        gate = GateTimer(run, prepare, self._stopwatch)
        if gate.fits(plain.host_s):
            try:
                if behind_gate := self._gate_seeing_all_work(gate, events_suffice):
                    return behind_gate
                events_suffice = False
            except TimerUnfit:
                pass
        return self._without_gate(run, prepare, plain, events_suffice)

    def _gate_seeing_all_work(self, gate: GateTimer, events_suffice: bool) -> Timer | None:
        gate.warm_up()
        gate.calibrate()
        seen_s = self._work_seen(gate)
        if AllStreamsGateTimer in self._kinds:
            wide = AllStreamsGateTimer(gate.run, gate.prepare, self._stopwatch)
            wide.calls = gate.calls
            gates = gate.calls if gate.prepare else 1
            # Short work on another stream ends before the host looks, so only this finds it.
            if not events_suffice or self._exceeds(wide, gate, seen_s, gates * _JOIN_NOISE_S):
                wide.calls = 1
                wide.calibrate()
                return wide
        saw_work = seen_s > _LEAST_WORK_S * gate.calls
        return gate if events_suffice and saw_work else None

    def _exceeds(self, wide: GateTimer, gate: GateTimer, seen_s: float, noise_s: float) -> bool:
        """Three times in a row, since a clock that changes between two probes can do it once."""
        for _ in range(3):
            if self._work_seen(wide) <= 1.1 * seen_s + noise_s:
                return False
            seen_s = self._work_seen(gate)
        return True

    def _work_seen(self, timer: GateTimer) -> float:
        gates = timer.calls if timer.prepare else 1
        return _typical_total(timer) - gates * self._idle_s[type(timer)]


def _typical_total(timer: Timer) -> float:
    """The median time of one sample's calls, from a few samples."""
    deadline = time.perf_counter() + TRIAL_S / 10
    totals = [timer.sample()]
    while len(totals) < 5 and (time.perf_counter() < deadline or totals[0] < 1e-4):
        totals.append(timer.sample())
    return statistics.median(totals) * timer.calls
