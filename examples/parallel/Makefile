# FAULT names one of the faults that the sources can plant.
CFLAGS += -O2 -Wall -Wextra $(FAULT:%=-D%)

threads: CFLAGS += -pthread
openmp: CFLAGS += -fopenmp
mpi: CC = mpicc
