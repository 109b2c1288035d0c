// What the three programs share: each adds up the squares of a list, split among its workers.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_NUMBERS 1000
#define MOST_WORKERS 64

static long numbers[MOST_NUMBERS];
static int length;

// From a list such as "[3, -1, 4]".
static void read_numbers(char *text) {
    for (char *word = strtok(text, "[, ]"); word && length < MOST_NUMBERS; word = strtok(NULL, "[, ]"))
        numbers[length++] = atol(word);
}

static int start_of_part(int worker, int workers) {
#ifdef ARITHMETIC
    return length / workers * worker;
#else
    return length * worker / workers;
#endif
}

static long squares_of_part(int worker, int workers) {
    long sum = 0;
    for (int at = start_of_part(worker, workers); at < start_of_part(worker + 1, workers); at++)
        sum += numbers[at] * numbers[at];
    return sum;
}
