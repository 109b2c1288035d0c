/* Code that runs for few inputs or none, a loop, a macro, a constant, a pointer, and a value that is remembered. */
#include <stdio.h>

#define TWICE(n) ((n) * 2)
static const int OFFSET = 3;

static int unit(void) {
    static int known;
    if (!known) known = 3 - 2;
    return known;
}

static int f(int x) {
    int digits[4] = {0}, *end = digits, sum = 0;
    for (int rest = x; rest > 0; rest /= 10) end++;
    switch (end - digits) {
    case 3:
        return x + 1;
    default:
        break;
    }
    if (x == 7) sum = TWICE(x - 7);
#if 0
    sum++;
#endif
    return x * 1 * unit() + sum + OFFSET;
}

int main(int count, char **words) {
    int x;
    (void)words;
    while (scanf("%d", &x) == 1) {
        printf(count > 1 ? "{\"ok\": %d}\n" : "%d\n", f(x));
        fflush(stdout);
    }
}
