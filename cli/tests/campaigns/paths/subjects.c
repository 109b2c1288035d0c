/* C versions of the subjects in bench/campaigns/branches. The first argument says which. */
#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *triangle(long a, long b, long c) {
    if (a <= 0 || b <= 0 || c <= 0)
        return "nonpositive";
    if (a + b < c || a + c < b || b + c < a)
        return "open";
    if (a + b == c || a + c == b || b + c == a)
        return "flat";
    if (a == b && b == c)
        return "equilateral";
    if (a == b || b == c || a == c) {
        if (a + b + c == 7411)
            return "isosceles_perimeter";
        return "isosceles";
    }
    if (a * a + b * b == c * c)
        return "right";
    return "scalene";
}

static const char *linear(long a, long b, long c) {
    if (3 * a + 2 * b - c != -2143)
        return "none";
    if (a - 4 * b + 3 * c != 15335)
        return "one";
    if (4 * a - 2 * b + 2 * c > 13500)
        return "infeasible";
    if (2 * a + b + 5 * c != 12806)
        return "two";
    return "three";
}

static const char *loop_flag(long n, long step, long goal) {
    int armed = 0;
    long acc = 0, i;
    if (goal - 3 * step == 2917)
        armed = 1;
    if (n < 1 || n > 60)
        return "bad_count";
    for (i = 0; i < n; i++)
        acc += step + i;
    if (acc != goal)
        return "miss";
    if (i < 10)
        return "short_hit";
    if (armed)
        return "armed_hit";
    return "long_hit";
}

static const char *curve(double u, double v) {
    if (u < 100.0)
        return "low";
    if (fabs(v) > 5000.0)
        return "wide";
    double gap = 3.0 * sin(u / 700.0) + 4.0 - exp(v / 900.0);
    if (fabs(gap) < 1e-6) {
        if (u > 6.0 * v + 2000.0)
            return "on_curve_far";
        return "on_curve_near";
    }
    if (gap > 0.0)
        return "above";
    return "below";
}

int main(int count, char **words) {
    double x[3] = {0, 0, 0};
    if (count != 2 || scanf("[%lf,%lf,%lf", &x[0], &x[1], &x[2]) < 2)
        return 2;
    long a = (long)x[0], b = (long)x[1], c = (long)x[2];
    if (strcmp(words[1], "curve") == 0)
        puts(curve(x[0], x[1]));
    else
        puts(words[1][0] == 't' ? triangle(a, b, c) : words[1][1] == 'i' ? linear(a, b, c) : loop_flag(a, b, c));
    return 0;
}
