"""Explanations in run files: one row each."""

from duckdb import DuckDBPyConnection

from results_db.model.explanations import Explanation
from results_db.model.names import parse_pairs
from results_db.run_files.kind import RunKind


class Explanations(RunKind):
    name = "explanation"
    format = 2
    columns = {"uid": "VARCHAR", "started": "TIMESTAMP", "document": "VARCHAR"}  # noqa: RUF012
    order = "uid"
    row_bytes = "strlen(document)"
    progress_query = "SELECT uid, true, 1, strlen(document) FROM explanations ORDER BY uid"
    is_valid = "started IS NOT NULL AND strlen(document) < 1000000"

    def select_outgoing(self, db: DuckDBPyConnection) -> str:
        return "FROM explanations JOIN leaving USING (uid)"

    def store_arrived(self, db: DuckDBPyConnection) -> None:
        for (document,) in db.execute("SELECT document FROM arrived").fetchall():
            explanation = Explanation.from_json(document)
            parse_pairs(explanation.case.params)
            if explanation.started.tzinfo:  # it could not be compared with any other
                raise ValueError("its date has a time zone")
        db.execute("""
            INSERT INTO explanations
            SELECT DISTINCT ON (uid) uid, started, document FROM arrived
            ANTI JOIN explanations USING (uid)""")
