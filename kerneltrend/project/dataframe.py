"""The store as a pandas DataFrame."""

import os
from pathlib import Path

import pandas as pd

from results_db.store.queries import load_measurements


def load(db: str | os.PathLike[str] = ".kerneltrend/results.duckdb") -> pd.DataFrame:
    """The `measurements` view: a row for each result of a run, with the long CSV's columns.

    The file is closed again at once, so a notebook never blocks a run.
    """
    return load_measurements(Path(db))
