"""Explanations in the store, each as one JSON document."""

from dataclasses import replace
from pathlib import Path

from results_db.model.decisions import Decisions
from results_db.model.explanations import Explanation
from results_db.store.connection import writing
from results_db.store.queries import fetch


def add_explanation(path: Path, explanation: Explanation) -> None:
    row = [explanation.uid, explanation.started, explanation.to_json()]
    with writing(path) as db:
        db.execute("INSERT INTO explanations VALUES (?, ?, ?)", row)


def stored_explanations(path: Path, decisions: Decisions) -> list[Explanation]:
    """Oldest first, under today's names, without those that the config excludes."""
    rows = fetch(path, "SELECT document FROM explanations ORDER BY started, uid")
    renamed = (
        replace(each, case=decisions.case(each.case), machine=decisions.machine(each.machine))
        for each in (Explanation.from_json(text) for (text,) in rows)
    )
    return [
        each
        for each in renamed
        if not decisions.exclusion(each.uid, each.head_commit, each.machine)
    ]
