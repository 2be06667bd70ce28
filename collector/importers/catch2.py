"""The benchmarks in the XML report of Catch2, versions 2 and 3."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.parsers.expat import ErrorString

from collector.importers import NoResults, results
from collector.importers.source import Source
from results_db.model.batch import Batch
from results_db.model.errors import UserError
from results_db.model.records import Machine, Result, Run, Status

_ROOT = re.compile(r"(?:^[ \t]*|\?>\s*)(?=<(Catch2TestRun|Catch)[\s>])", re.MULTILINE)


def recognises(source: Source) -> bool:
    return _ROOT.search(source.head) is not None


def read(source: Source) -> Batch:
    if "<BenchmarkResults" not in source.text:
        raise NoResults(f"{source.label} is a Catch2 report without benchmarks")
    root = _root(source)
    suite, found = results.program_name(root.get("name"), "catch2"), []
    for test in root.iter("TestCase"):
        with source.at(f"test case {test.get('name')}"):
            # A test that may fail, or whose checks only choose a branch, still succeeds.
            has_failed = test.find("OverallResult[@success='false']") is not None
            own = list(_results(suite, test.attrib["name"], [test], has_failed))
            if has_failed and all(each.status is Status.OK for each in own):
                source.notes.append(f"{source.label} has failed test cases, which may lack results")
            found += own
    return Batch.of([(Run("", Machine("")), results.numbered(found, source.notes))])


def _root(source: Source) -> Element:
    """Parsing starts at the root element, so no entity can be declared, let alone expanded."""
    text = source.text
    start = _ROOT.search(text)
    assert start is not None
    closing = f"</{start[1]}>"
    end = text.rfind(closing)
    try:
        return fromstring(text[start.end() : None if end < 0 else end + len(closing)])
    except ParseError as error:
        line = error.position[0] + text.count("\n", 0, start.end())
        cause = (
            "the XML is cut off"
            if end < 0
            else f"not valid XML: {ErrorString(error.code)}; if the program prints anything "
            "itself, have Catch2 write its report with --out"
        )
        raise UserError(f"{source.label}, line {line}: {cause}") from None


def _results(suite: str, test: str, scopes: list[Element], has_failed: bool) -> Iterator[Result]:
    """`scopes` leads from the test case through its sections."""
    sections = "/".join(each.attrib["name"] for each in scopes[1:])
    params = {"test": test} | ({"section": sections} if sections else {})
    around = (child for scope in scopes[:-1] for child in scope)
    is_wrong = has_failed and any(map(_is_failed_check, [*around, *scopes[-1].iter()]))
    for element in scopes[-1]:
        if element.tag == "Section":
            yield from _results(suite, test, [*scopes, element], has_failed)
        elif element.tag == "BenchmarkResults":
            time = results.quantity(results.case(suite, element.attrib["name"], params), "ns")
            figures = {child.tag: child.attrib for child in element}
            if "mean" not in figures:
                yield results.failed(time, figures.get("failed", {}).get("message"))
            elif is_wrong:
                yield results.failed(time, "an assertion of its test case failed", Status.WRONG)
            else:
                mean = figures["mean"]["value"]
                deviation = results.number(figures.get("standardDeviation", {}).get("value"))
                spread = results.spread_of(deviation, mean)
                yield results.stated(time, "ns", mean, spread=spread, timer="catch2 mean")


def _is_failed_check(element: Element) -> bool:
    """An exception is reported as a failed expression too, but says nothing of earlier results."""
    is_false = element.tag == "Expression" and element.get("success") == "false"
    return element.tag == "Failure" or (is_false and element.find("Exception") is None)
