"""The sampling rules, on a clock that the test controls."""

import itertools

import pytest

from collector.backends import timers
from collector.engine.sampling import collect_samples


class Device:
    """Each sample takes the next (seconds, clock in MHz) of a script."""

    def __init__(self, script):
        self.script, self.time, self.taken, self.mhz = iter(script), 0.0, 0, None

    def sample(self):
        seconds, self.mhz = next(self.script)
        self.time += seconds
        self.taken += 1
        return seconds

    def pause(self, seconds):
        self.time += seconds

    def collect(self, budget_s=1.0):
        return collect_samples(
            self.sample, lambda: self.mhz, budget_s, lambda: self.time, self.pause
        )


FULL, SAGGED = (0.005, 2000), (0.00833, 1200)


def test_a_steady_kernel_stops_early_and_a_noisy_one_at_the_budget():
    steady = Device(itertools.repeat((0.005, None)))
    assert len(steady.collect().values) == 7
    noisy = Device(itertools.cycle([(0.01, None), (0.02, None), (0.03, None)]))
    noisy.collect()
    assert 1.0 <= noisy.time < 1.04


def test_a_call_far_longer_than_the_budget_is_sampled_once():
    assert Device(itertools.repeat((10.0, None))).collect().values == [10.0]


def test_samples_taken_while_the_clock_sags_are_retaken():
    samples = Device([FULL] * 3 + [SAGGED] * 4 + [FULL] * 99).collect()
    assert set(samples.values) == {0.005}
    assert (samples.retaken, samples.throttled) == (4, False)


def test_a_clock_that_never_recovers_is_flagged_after_bounded_retakes():
    device = Device(itertools.chain([FULL] * 2, itertools.repeat(SAGGED)))
    assert device.collect().throttled and device.taken == 12


def test_a_tiny_kernel_on_an_idling_clock_still_gets_a_result():
    samples = Device(itertools.repeat((0.001, 345))).collect()
    assert samples.values and (samples.retaken, samples.throttled) == (0, False)


@pytest.mark.parametrize("calls", [10, 1000])
def test_the_device_is_drained_before_timing_and_awaited_before_stopping(monkeypatch, calls):
    now, busy_until = [0], [300_000_000]  # nanoseconds; set-up left work queued

    def launch():
        now[0] += 10_000
        busy_until[0] = max(busy_until[0], now[0]) + 5_000_000

    def synchronize():
        now[0] = max(now[0], busy_until[0])

    monkeypatch.setattr(timers, "perf_counter_ns", lambda: now[0])
    timer = timers.WallTimer(launch, None, synchronize)
    timer.calls = calls
    assert timer.sample() == pytest.approx(0.005, rel=0.001)


def test_calibration_is_not_misled_by_one_hiccup():
    class Scripted(timers.Timer):
        hiccups = iter([0.5])

        def elapsed(self, calls):
            return calls * 1e-5 + (next(self.hiccups, 0) if calls == 2 else 0)

    assert Scripted(list, None).made_ready(None).calls == 128


def test_a_cold_cache_is_a_series_of_its_own_on_the_cpu_too(project):
    project.suite("kt.kernel(name='k')(lambda ctx: kt.Work(run=ctx.random(64).sum))")
    project.measure()
    assert {row.params for row in project.measure("--cold-cache")} == {
        "backend=cpu;threads=1",
        "backend=cpu;cache=cold;threads=1",
    }
