"""Cluster runs in run files: a row for each rank of each section."""

from duckdb import DuckDBPyConnection

from results_db.model.cluster_runs import NODE_NAME
from results_db.model.cluster_sections import BENCHMARKS, DATATYPES
from results_db.run_files.kind import RunKind
from results_db.store.cluster_runs import RANK_COLUMNS, RUN_COLUMNS


class ClusterRuns(RunKind):
    name = "nodes"
    columns = RUN_COLUMNS | RANK_COLUMNS
    order = "benchmark, datatype, rank"
    row_bytes = "100 + 8 * len(times)"
    progress_query = """
        SELECT uid, true, count(*), count(*) * (100 + 8 * iterations)
        FROM cluster_runs JOIN cluster_ranks USING (uid) GROUP BY uid, iterations ORDER BY uid"""
    is_valid = f"""
        started IS NOT NULL AND machine || processor || backend || environment || flops IS NOT NULL
        AND benchmark IN {tuple(BENCHMARKS)} AND datatype IN {tuple(DATATYPES)} AND rank >= 0
        AND regexp_full_match(node, '{NODE_NAME}') AND list_count(times) = iterations
        AND len(times) = iterations AND list_min(times) > 1e-30 AND list_max(times) < 1e30
        AND coalesce(abs(celsius) < 1e30, true) AND coalesce(abs(clock_mhz) < 1e30, true)"""

    def select_outgoing(self, db: DuckDBPyConnection) -> str:
        return "FROM cluster_runs JOIN leaving USING (uid) JOIN cluster_ranks USING (uid)"

    def store_arrived(self, db: DuckDBPyConnection) -> None:
        db.execute(f"""
            INSERT INTO cluster_runs BY NAME
            SELECT DISTINCT ON (uid) {", ".join(RUN_COLUMNS)} FROM arrived
            ANTI JOIN cluster_runs USING (uid);

            INSERT INTO cluster_ranks BY NAME
            SELECT DISTINCT ON (uid, {self.order}) {", ".join(RANK_COLUMNS)} FROM arrived
            ANTI JOIN cluster_ranks USING (uid, {self.order})""")
