"""Running under mpirun or srun, and reading the logs of DARMA's slow-node detector."""
