"""A pytest session that stays open, and runs one test at a time when asked."""

import os
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pytest
from _pytest.config import _prepareconfig

from results_db.model.errors import UserError

FIXTURES = MARKS = ("benchmark", "codspeed_benchmark")
# They would measure, trace, shuffle or interrupt a test. Their options and hooks stay known.
_SILENCED = ("benchmark", "codspeed", "pytest_cov", "randomly", "timeout")
_THEIR_MARKS = (*MARKS, "no_cover", "timeout")


class Outcome(NamedTuple):
    """Of the first phase of a test that did not pass."""

    phase: str
    error: BaseException | None
    skip_reason: str | None


class OpenSession:
    """It is a plugin too, so that pytest calls the `pytest_` methods."""

    def __init__(self, path: Path, options: Sequence[str], scratch: Path) -> None:
        self.broken: dict[str, str] = {}  # why each file could not be collected
        self._outcome: Outcome | None = None
        self._fixtures = _Fixtures()
        os.environ["PY_IGNORE_IMPORTMISMATCH"] = "1"  # tests may be installed with the project
        paths = [] if path == Path.cwd() else [str(path)]
        arguments = [
            *paths, "--capture=no", "--tb=line", "-m", "", f"--basetemp={scratch / 'pytest'}",
            "-o", f"cache_dir={scratch / 'cache'}", "-o", "required_plugins=", *options,
        ]  # fmt: skip
        self._own_words = set(options)
        try:
            self._config = config = _prepareconfig(arguments, [self])
        except pytest.UsageError as error:
            said = str(error).rpartition(" error: ")[2].partition("\n")[0]
            raise UserError(f"pytest: {said}") from error
        if paths or self._dropped:  # the value of a dropped option would pass for a path
            config.args = paths or config.getini("testpaths") or ["."]
        for name in _SILENCED:
            config.pluginmanager.set_blocked(name)
        for name in _THEIR_MARKS:
            config.addinivalue_line("markers", name)
        config._do_configure()
        self.root = config.rootpath
        self._session = pytest.Session.from_config(config)
        config.hook.pytest_sessionstart(session=self._session)
        config.pluginmanager.register(self._fixtures)  # last, so that they replace the plugins'
        self.items: Sequence[Any] = self._session.perform_collect()

    def run(self, item: Any, fixture: Any) -> Outcome | None:
        """Fixtures wider than a test stay set up until a test from elsewhere follows."""
        self._fixtures.current, self._outcome = fixture, None
        try:
            self._session._setupstate.teardown_exact(item)
            self._config.hook.pytest_runtest_protocol(item=item, nextitem=item.parent)
            return self._outcome
        finally:
            self._fixtures.current = self._outcome = None

    def close(self) -> None:
        self._config.hook.pytest_sessionfinish(session=self._session, exitstatus=0)
        self._config._ensure_unconfigure()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: Any, parser: Any, args: list[str]
    ) -> Generator[None, None, None]:
        """`addopts` may hold options of plugins that the environment does without."""
        early_config.known_args_namespace.cov_source = []  # pytest-cov starts in this very hook
        yield
        self._dropped = set(parser.parse_known_and_unknown_args(args)[1]) - self._own_words
        args[:] = [word for word in args if word not in self._dropped]

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.broken[report.nodeid] = last_error(report.longreprtext)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, Any]:
        report = yield
        if not (report.passed or self._outcome):
            reason = None
            if hasattr(report, "wasxfail"):
                reason = f"it is expected to fail: {report.wasxfail}".removesuffix(": ")
            elif report.skipped:
                reason = report.longrepr[2].removeprefix("Skipped: ")
            self._outcome = Outcome(call.when, call.excinfo and call.excinfo.value, reason)
        return report


class _Fixtures:
    current: Any = None

    @pytest.fixture
    def benchmark(self) -> Any:
        return self.current

    @pytest.fixture
    def codspeed_benchmark(self) -> Any:
        return self.current


def last_error(text: str) -> str:
    """pytest marks the lines of an exception with an E."""
    lines = text.strip().splitlines() or ["it cannot be collected"]
    return next((x[1:] for x in reversed(lines) if x.startswith("E ")), lines[-1]).strip()
