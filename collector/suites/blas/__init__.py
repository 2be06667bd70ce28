"""One routine of each BLAS level, a Cholesky factorisation and a copy, sized by their work."""
