// openmp NUMBERS: the sum of squares, and the largest that one thread found. OMP_NUM_THREADS sets their number.

#include <omp.h>

#include "numbers.h"

static omp_lock_t total_lock, largest_lock;
static long total, largest;

static void note_if_largest(int worker, long part) {
    omp_lock_t *first = &total_lock, *second = &largest_lock;
#ifdef DEADLOCK
    if (worker % 2) first = &largest_lock, second = &total_lock;
#endif
    (void)worker;
    omp_set_lock(first);
    omp_set_lock(second);
    if (part > largest) largest = part;
    omp_unset_lock(second);
    omp_unset_lock(first);
}

int main(int count, char **arguments) {
    if (count != 2) return 2;
    read_numbers(arguments[1]);
    omp_init_lock(&total_lock);
    omp_init_lock(&largest_lock);
    long part, sum;
    int workers = 1;
#pragma omp parallel private(part, sum)
    {
#ifdef ORDER
#pragma omp single nowait
#else
#pragma omp single
#endif
        workers = omp_get_num_threads();

        part = squares_of_part(omp_get_thread_num(), workers);
#pragma omp critical
        {
            sum = total + part;
#ifdef LOST_UPDATE
        }
#pragma omp critical
        {
#endif
            total = sum;
        }
        note_if_largest(omp_get_thread_num(), part);
    }
    printf("{\"total\": %ld, \"largest\": %ld}\n", total, largest);
}
