"""The 30 kernels of PolyBench/C 4.2.1, in BLAS calls and compiled loops."""
