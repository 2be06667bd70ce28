"""The commits that a run file carries, as JSON: its own, and then unmeasured first parents."""

import json
import re
from collections.abc import Mapping, Set
from datetime import UTC, datetime
from typing import Any

from results_db.model.records import Commit

_MOST_ANCESTORS = 10_000
_ANCESTORS_IF_NONE_MEASURED = 50  # a CI job's store knows nothing of the pushes before it
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def lineage(name: str, commits: Mapping[str, Commit], measured: Set[str]) -> list[Commit]:
    """A commit and its unmeasured first parents, which place it where git no longer can."""
    chain = [commits[name]]
    while len(chain) < _MOST_ANCESTORS and chain[-1].parents:
        parent = chain[-1].parents[0]
        if parent in measured:
            return chain
        if parent not in commits:
            break
        chain.append(commits[parent])
    return chain[:_ANCESTORS_IF_NONE_MEASURED]


def to_json(commits: list[Commit], places: Mapping[str, int]) -> str:
    """A commit's `place` is its position among those that git does not know."""
    entries = [
        {key: getattr(commit, key) for key in ("hash", "parents", "subject", "author", "date")}
        | {"place": places.get(commit.hash)}
        for commit in commits
    ]
    return json.dumps(entries, ensure_ascii=False, default=datetime.isoformat)


def from_json(text: str) -> list[tuple[int, Commit]]:
    """Each with its place. Raises ValueError."""
    try:
        found = [(int(each["place"] or 0), _commit(each)) for each in json.loads(text)]
    except (KeyError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError("its list of commits is malformed") from error
    seen = set()
    for _, commit in found:
        seen.add(commit.hash)
        if seen.intersection(commit.parents[:1]):
            raise ValueError("one of its commits is its own ancestor")
    return found


def _commit(entry: dict[str, Any]) -> Commit:
    name, parents, in_git = str(entry["hash"]), tuple(entry["parents"]), entry["place"] is None
    if not all(map(_HASH.fullmatch, [name, *parents] if in_git else parents)):
        raise ValueError("it gives a commit a hash that git cannot have made")
    date = datetime.fromisoformat(entry["date"]) if entry["date"] else None
    if date and date.tzinfo:
        date = date.astimezone(UTC).replace(tzinfo=None)
    return Commit(name, parents, str(entry["subject"]), str(entry["author"]), date, in_git)
