// threads WORKERS NUMBERS: the sum of squares, and the largest that one worker found.

#include <pthread.h>
#include <stdint.h>

#include "numbers.h"

static pthread_mutex_t total_lock = PTHREAD_MUTEX_INITIALIZER, largest_lock = PTHREAD_MUTEX_INITIALIZER;
static long total, largest;
static volatile int workers = 1;

static void add(long part) {
    pthread_mutex_lock(&total_lock);
    long sum = total + part;
#ifdef LOST_UPDATE
    pthread_mutex_unlock(&total_lock);
    pthread_mutex_lock(&total_lock);
#endif
    total = sum;
    pthread_mutex_unlock(&total_lock);
}

static void note_if_largest(int worker, long part) {
    pthread_mutex_t *first = &total_lock, *second = &largest_lock;
#ifdef DEADLOCK
    if (worker % 2) first = &largest_lock, second = &total_lock;
#endif
    (void)worker;
    pthread_mutex_lock(first);
    pthread_mutex_lock(second);
    if (part > largest) largest = part;
    pthread_mutex_unlock(second);
    pthread_mutex_unlock(first);
}

static void *work(void *number) {
    int worker = (int)(intptr_t)number;
    long part = squares_of_part(worker, workers);
    add(part);
    note_if_largest(worker, part);
    return NULL;
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    int wanted = atoi(arguments[1]);
    read_numbers(arguments[2]);
    pthread_t threads[MOST_WORKERS];
#ifndef ORDER
    workers = wanted;
#endif
    for (int worker = 0; worker < wanted; worker++) {
        pthread_create(&threads[worker], NULL, work, (void *)(intptr_t)worker);
#ifdef ORDER
        // Too late if the first thread is quick.
        workers = wanted;
#endif
    }
    for (int worker = 0; worker < wanted; worker++) pthread_join(threads[worker], NULL);
    printf("{\"total\": %ld, \"largest\": %ld}\n", total, largest);
}
