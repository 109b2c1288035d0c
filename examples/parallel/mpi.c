// mpirun -n RANKS mpi NUMBERS: a running sum of squares goes from rank to rank, and each reports it to rank 0, which
// tells everyone the last. Each rank prints that total, and its own part.

#include <mpi.h>

#include "numbers.h"

enum { RUNNING, REPORT };

static void send_to(int rank, int tag, long sum) { MPI_Send(&sum, 1, MPI_LONG, rank, tag, MPI_COMM_WORLD); }

static long receive_from(int rank, int tag) {
    long sum;
    MPI_Recv(&sum, 1, MPI_LONG, rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return sum;
}

int main(int count, char **arguments) {
    int rank, ranks;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (count != 2) MPI_Abort(MPI_COMM_WORLD, 2);
    read_numbers(arguments[1]);

    long part = squares_of_part(rank, ranks), total = part;
    if (rank > 0) total += receive_from(rank - 1, RUNNING);
    if (rank + 1 < ranks) send_to(rank + 1, RUNNING, total);
    if (rank > 0) send_to(0, REPORT, total);
    for (int reporter = 1; rank == 0 && reporter < ranks; reporter++) {
#ifdef WILDCARD
        // Reports set out in order, and so nearly always arrive in it.
        total = receive_from(MPI_ANY_SOURCE, REPORT);
#elif defined(DEADLOCK)
        // If a later rank's report comes first, it is then awaited a second time.
        total = receive_from(reporter == 1 ? MPI_ANY_SOURCE : reporter, REPORT);
#else
        total = receive_from(reporter, REPORT);
#endif
    }
    MPI_Bcast(&total, 1, MPI_LONG, 0, MPI_COMM_WORLD);
    printf("{\"total\": %ld, \"part\": %ld}\n", total, part);
    MPI_Finalize();
}
