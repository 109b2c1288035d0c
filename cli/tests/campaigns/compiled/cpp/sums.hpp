#pragma once

template <typename Number> Number sum_to(Number last) {
    Number sum{};
    for (Number next = last; next > 0; --next) sum += next;
    return sum;
}
