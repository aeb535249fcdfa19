"""MPI calls, which the real library carries out while the simulator watches."""
