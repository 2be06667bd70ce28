"""C ← α·op(A)·op(B) + β·C, alone and in batches, through cuBLAS or SciPy's BLAS."""
