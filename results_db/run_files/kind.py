"""What a kind of run must define, to be written to run files and read back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from duckdb import DuckDBPyConnection


class RunKind(ABC):
    name: str
    format = 1  # the version that last changed its files, so that older readers get all they can
    columns: Mapping[str, str]  # of its files, with their SQL types; `uid` and `started` among them
    progress_query: str  # gives each stored run's uid, whether it is complete, extent and bytes
    order: str  # of a run's rows
    row_bytes: str  # an expression that is never far below a row's size
    is_valid: str  # a condition that every row of a file must meet

    @abstractmethod
    def select_outgoing(self, db: DuckDBPyConnection) -> str:
        """A query for the rows of the runs whose uids are in the temporary table `leaving`."""

    @abstractmethod
    def store_arrived(self, db: DuckDBPyConnection) -> None:
        """Store the rows of `arrived`, where a higher `file` has got further.

        Raises ValueError if they make no sense.
        """
