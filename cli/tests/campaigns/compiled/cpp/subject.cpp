// A template in a header, a constexpr function, an overloaded operator, deduced types and an exception.
#include <stdio.h>

#include "sums.hpp"

constexpr int offset() { return 1 + 2; }

struct Step {
    int size;
    Step operator+(Step other) const { return {size + other.size}; }
};

static int f(int x) {
    const int base = offset();
    auto rare = [&](int at) { return x == at ? x - at : 0; };
    auto is_even = [](int number) { return !(number % 2); };
    auto is_small = !(x / 100);
    if (int size = sizeof is_small; size > is_even(0) || x > 1000) throw x;
    Step both = Step{sum_to(x)} + Step{-sum_to(x - 1)};
    return both.size + rare(7) + base;
}

int main() {
    int x;
    if (scanf("%d", &x) == 1) printf("%d\n", f(x));
}
