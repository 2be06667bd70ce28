"""Dense factorisations, eigenvalues and singular values, through cuSOLVER or LAPACK."""
