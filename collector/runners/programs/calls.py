"""Which runs of a program make up a command suite's cases."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from collector.backends import backend_class
from collector.engine.api import Kernel, Work
from collector.engine.cases import select_cases
from collector.engine.runner import SuiteNotLoaded
from collector.engine.selection import KnownNames, Request
from collector.runners.programs.invocation import Finished, Probe, ProgramFailed, invoke
from collector.runners.programs.program import GOOGLE, Program
from collector.workspace.checkout import PLACEHOLDER, Checkout
from collector.workspace.settings import Settings
from results_db.model.errors import BadOption
from results_db.model.names import format_params, parse_pairs, value_text
from results_db.model.precisions import precision_name
from results_db.model.records import Case

# Programs print banners too, but hardly one without a space before its first bracket or slash.
_PLAIN_NAME = re.compile(r"\w[^\s/<(]*($|[/<(])")
_NUMBERS = re.compile(r"[0-9a-f]*[0-9][0-9a-f]*", re.IGNORECASE)


class Call(NamedTuple):
    values: dict[str, str]  # for the placeholders
    params: dict[str, str]  # that its results get
    benchmark: str | None = None  # Google Benchmark's name for the case


@dataclass(frozen=True)
class Command:
    """A program in one checkout."""

    suite: str
    program: Program
    settings: Settings
    checkout: Checkout
    tick: Callable[[], None]
    parameters: Mapping[str, str]  # that all its cases get

    def invoke(
        self, call: Call, *extra: str, probe: Probe | None = None
    ) -> AbstractContextManager[Finished]:
        words, values = (*self.program.command, *extra), call.values
        if call.benchmark is not None:
            values = values | {"_filter": _filter_for(call.benchmark)}
            words += (
                "--benchmark_filter={_filter}",
                "--benchmark_out={output}",
                "--benchmark_out_format=json",
            )
        return invoke(words, values, self.checkout, self.settings, self.tick, probe)

    def calls(self, request: Request) -> tuple[dict[Case, Call], KnownNames]:
        program, axes = self.program, dict(self.program.params)
        if "precision" in program.placeholders() and "precision" not in {*axes, *program.cases[0]}:
            axes["precision"] = request.precisions or ["d"]
        listed = (case["precision"] for case in program.cases if "precision" in case)
        spelling = {precision_name(each): each for each in (*axes.get("precision", ()), *listed)}
        shared = backend_class(request.backend).parameters(request.threads or 1)
        shared |= self.parameters
        grid = Kernel(self.suite, Work, axes, list(program.cases), program.backends)
        points, known = select_cases(self.suite, [grid], replace(request, patterns=[]), shared)

        calls: dict[Case, Call] = {}
        for point in points.values():
            # Text reaches the program as it was typed.
            values = {
                k: v if isinstance(v, str) else value_text(v) for k, v in point.params.items()
            }
            if "precision" in values:
                values["precision"] = spelling[values["precision"]]
            defaults = {"threads": "1", "device": str(request.device)}
            calls.update(self._cases_of(defaults | values, point.params))
        known.kernels = list(dict.fromkeys(case.kernel for case in calls))
        return {case: call for case, call in calls.items() if request.matches(case)}, known

    def warnings(self, call: Call) -> Iterator[str]:
        own = (self.checkout.root, self.checkout.build)
        is_own = any(file.is_relative_to(folder) for file in self.files(call) for folder in own)
        is_other_commit = self.checkout.root != self.checkout.repository
        if is_other_commit and not is_own and "python" not in self.program.placeholders():
            yield f"{self.suite}'s command names no file of the commit; is it an installed program?"

    def _cases_of(
        self, values: dict[str, str], point: Mapping[str, Any]
    ) -> Iterator[tuple[Case, Call]]:
        template = self.program.kernel or self.suite
        in_name = PLACEHOLDER.findall(template)
        call = Call(values, {key: value_text(v) for key, v in point.items() if key not in in_name})
        self._refuse_todays_program()
        if self.program.result != GOOGLE:
            kernel = self.checkout.expand(template, "", values)
            yield Case(self.suite, kernel, format_params(call.params)), call
            return
        from collector.importers.google_names import cases_of

        for name, case in cases_of(self.suite, self._google_names(call)).items():
            params = format_params(call.params | parse_pairs(case.params))
            yield case._replace(params=params), call._replace(benchmark=name)

    def _google_names(self, call: Call) -> list[str]:
        """A name may be any text. A banner is what is still printed when the names are filtered."""
        lines = self._listed(call)
        plain = dict.fromkeys(filter(_PLAIN_NAME.match, lines))
        if len(plain) == len(lines):
            return lines
        # A filter that matches nothing makes some programs fail.
        only_one = call.values | {"_filter": _filter_for(next(iter(plain), ""))}
        filtered = self._listed(call._replace(values=only_one), "--benchmark_filter={_filter}")
        banners = {_NUMBERS.sub("0", line) for line in filtered}  # they may hold a time or an id
        return [line for line in lines if line in plain or _NUMBERS.sub("0", line) not in banners]

    def _listed(self, call: Call, *extra: str) -> list[str]:
        # Newer versions list in the format that the user's command may have asked for.
        options = ("--benchmark_list_tests=true", "--benchmark_format=console", *extra)
        try:
            with self.invoke(call, *options) as finished:
                lines = finished.text(finished.standard_output).split("\n")
        except ProgramFailed as failure:
            raise SuiteNotLoaded(
                f"suite {self.suite} could not list its cases: {failure}"
            ) from None
        return list(dict.fromkeys(filter(str.strip, lines)))

    def files(self, call: Call) -> list[Path]:
        """Those that the command names."""
        words = (self.checkout.expand(word, "", call.values) for word in self.program.command)
        paths = (self.checkout.root / word for word in words)
        return [path for path in paths if os.path.isfile(path)]  # noqa: PTH113  (a word may be too long)

    def _refuse_todays_program(self) -> None:
        root, today = self.checkout.root, self.checkout.repository
        program = Path(self.program.command[0])
        if root != today and program.is_absolute() and program.resolve().is_relative_to(today):
            raise BadOption(
                f"{program} is today's program; name it by {{build}} or a relative path"
            )


def _filter_for(benchmark: str) -> str:
    exact = re.sub(r"([.\[\\()*+?{|^$])", r"\\\1", benchmark)  # POSIX syntax
    return f"^{exact}$"
