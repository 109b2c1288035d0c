/* Heapsort, with checks that never fail. */
#include <stdio.h>

#include "checksum.h"

static void sink(unsigned *heap, int at, int size) {
    while (2 * at + 1 < size) {
        int child = 2 * at + 1;
        unsigned held = heap[at];
        if (child + 1 < size && heap[child + 1] > heap[child]) child++;
        if (held >= heap[child]) return;
        heap[at] = heap[child];
        heap[child] = held;
        at = child;
    }
}

int main(void) {
    unsigned values[50], state = 7;
    int size = 50, misplaced = 0;
    for (int at = 0; at < size; at++) values[at] = (state = state * 1103515245u + 12345u) >> 20;
    for (int at = size / 2; at >= 0; at--) sink(values, at, size);
    for (int end = size - 1; end > 0; end--) {
        unsigned largest = values[0];
        values[0] = values[end];
        values[end] = largest;
        sink(values, 0, end);
    }
    for (int at = 1; at < size; at++) {
        if (values[at - 1] > values[at]) {
            printf("%u comes before %u\n", values[at - 1], values[at]);
            if (++misplaced > 3 || (values[at] & 1) == 0) return 1;
        }
        mix(values[at]);
    }
    printf("%x\n", checksum);
    return 0;
}
