"""The kernels and types that a cluster run times."""

from typing import NamedTuple

# The names of DARMA's slow-node detector, and the kernels of the blas suite that they stand for.
BENCHMARKS = {"level1": "dot", "level2": "ger", "level3": "gemm", "dpotrf": "potrf"}
DATATYPES = {"double": "d", "complex": "z"}


class Section(NamedTuple):
    benchmark: str
    datatype: str

    def __str__(self) -> str:
        return f"{self.benchmark} {self.datatype}"


SECTIONS = [Section(benchmark, datatype) for benchmark in BENCHMARKS for datatype in DATATYPES]
USUAL_SECTION = Section("level3", "double")
