//! Threads, OpenMP and MPI.
