"""Reading other tools' result files. Each format is a module that fits `Format`."""

import importlib
from typing import TYPE_CHECKING, Protocol

from results_db.model.errors import UserError

if TYPE_CHECKING:
    from collector.importers.source import Source
    from results_db.model.batch import Batch

# By the name that users give them. Recognition goes in this order.
FORMATS = {
    "google-benchmark": "google_benchmark",
    "nvbench": "nvbench",
    "pytest-benchmark": "pytest_benchmark",
    "pyperf": "pyperf",
    "hyperfine": "hyperfine",
    "asv": "asv",
    "github-action-benchmark": "github_action",
    "rocsolver": "rocsolver",
    "csv": "long_csv",
    "daisytuner": "daisytuner",
}


class Format(Protocol):
    def recognises(self, source: "Source") -> bool:
        """Judge by content alone."""

    def read(self, source: "Source") -> "Batch":
        """A commit or machine that the file does not name is left empty."""


class UnknownFormat(UserError):
    """An error for a file that the user named; one found in a folder is only left out."""


def read_source(source: "Source") -> tuple[str, "Batch"]:
    """The file's format and its results."""
    for name, module in FORMATS.items():
        reader: Format = importlib.import_module(f"{__name__}.{module}")
        with source.at("at the top level"):
            if reader.recognises(source):
                batch = reader.read(source)
                if not len(batch.results):
                    raise UserError(f"{source.label} is in the {name} format, but has no results")
                return name, batch.without_non_results()
    raise UnknownFormat(
        f"{source.label} is in none of the formats {', '.join(FORMATS)}; a CSV needs a header "
        "like commit,machine,suite,kernel,params,value,unit"
    )
