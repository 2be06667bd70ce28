"""What `investigate` prints."""

from collections import Counter
from typing import Any

from rich.text import Text

from kerneltrend.commands.investigate.outcomes import Investigated, Investigation, Standing
from kerneltrend.reports import explanation, tables
from kerneltrend.reports.markdown_text import one_line
from results_db.model.history import History
from results_db.model.units import counted
from results_db.verdicts.findings import wording
from site_builder.addresses import finding_page

_STYLES = {Standing.CULPRIT: "red", Standing.NARROWED: "red", Standing.LEFT: "yellow"}
_COUNTED = {
    Standing.CULPRIT: "with a culprit",
    Standing.NARROWED: "narrowed",
    Standing.DISMISSED: "dismissed",
    Standing.ENVIRONMENT: "caused by the environment",
    Standing.LEFT: "left",
}


def show_investigation(done: Investigation, as_json: bool, forge: str | None) -> None:
    history = done.verdicts.trends.history
    if as_json:
        findings = [_object(each, history, forge) for each in done.findings]
        tables.print_json({"summary": _summary(done), "findings": findings})
        return
    console = tables.console()
    for each in done.findings:
        lines = _heading(each, history), *_details(each, history)
        console.print(*lines, sep="\n    ", soft_wrap=True)
    console.print("\n" * bool(done.findings) + _summary(done), soft_wrap=True)


def _summary(done: Investigation) -> str:
    if not done.findings:
        return f"No finding is open. {done.verdicts.health.headline}."
    counts = Counter(each.standing for each in done.findings)
    parts = ", ".join(f"{counts[key]:,} {words}" for key, words in _COUNTED.items() if counts[key])
    idle = " Nothing new was measured." * (not done.has_measured)
    return f"{counted(len(done.findings), 'finding')}: {parts}.{idle}"


def _heading(each: Investigated, history: History) -> Text:
    finding, commits = each.finding, history.commits
    last = commits[finding.position]
    place = f"{last.hash[:10]}  {one_line(last.subject)}"
    if each.culprit:
        place += f" ({one_line(last.author)})" * bool(last.author)
    elif finding.suspects.start and finding.lead.previous is not None:
        place = f"{commits[finding.suspects.start - 1].hash[:10]}..{last.hash[:10]}"
    title = f"{each.standing:<11} {wording.effect(finding.lead)}"
    return Text.assemble((title, _STYLES.get(each.standing, "dim")), f"  {place}")


def _details(each: Investigated, history: History) -> list[Text]:
    finding, others = each.finding, wording.others(each.finding)
    lines = [wording.subject(finding.lead) + (f", and {others}" if others else "")]
    lines += filter(None, ["; ".join(wording.remarks(finding, history))])
    lines += [f"why: {each.explanation.summary}"] if each.explanation else []
    texts = [Text(one_line(line, 1000)) for line in lines]
    texts += [Text(f"left: {one_line(reason)}", "yellow") for reason in each.left]
    return [*texts, Text(f"on the site: {finding_page(finding.id)}", "dim")]


def _object(each: Investigated, history: History, forge: str | None) -> dict[str, Any]:
    finding, lead, commits = each.finding, each.finding.lead, history.commits
    series = lead.series
    return {
        "finding": finding.id,
        "page": finding_page(finding.id),
        "outcome": each.standing,
        "case": series.case.name,
        **tables.identity(series.case, series.metric, series.machine.name),
        "ratio": lead.ratio,
        "culprit": each.culprit and each.culprit.hash,
        "suspects": [] if lead.dismissal else [commits[at].hash for at in finding.suspects],
        "notes": lead.notes,
        "left": each.left,
        "explanation": each.explanation and explanation.as_json(each.explanation, forge),
    }
