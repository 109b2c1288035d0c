/* Goes before each instrumented C file. It includes nothing, as the file may first have to define feature macros.
   The trace's other end is `tracer/compiled.rs`. */
#ifndef MORPHGRID_MARK
char *morphgrid_getenv(const char *) __asm__("getenv");
/* Not `open`, which the file may well have as a name of its own. */
int morphgrid_openat(int, const char *, int, ...) __asm__("openat");
void *morphgrid_mmap(void *, unsigned long, int, int, int, long) __asm__("mmap");
void morphgrid_exit(int) __asm__("_exit");

struct morphgrid_trace {
    unsigned long long steps, limit, length;
    struct { unsigned long long way; double difference; } events[MORPHGRID_CAPACITY];
    double least[MORPHGRID_WAYS + 1];
};
__attribute__((weak, visibility("hidden"))) struct morphgrid_trace *morphgrid_trace;

/* Once the trace is half full, it takes only what comes closer than before. */
__attribute__((weak, visibility("hidden"), noinline)) int morphgrid_note(unsigned site, int outcome, double difference) {
    static struct morphgrid_trace unshared;
    struct morphgrid_trace *trace = morphgrid_trace;
    unsigned way = 2 * site + (unsigned)outcome, other;
    double size = difference != difference ? 1 : difference < 0 ? -difference : difference;
    if (!trace) {
        const int from_here = -100, read_write = 2, readable_writable = 3, shared = 1;
        const char *path = morphgrid_getenv("MORPHGRID_TRACE");
        int file = path ? morphgrid_openat(from_here, path, read_write) : -1;
        trace = &unshared;
        if (file >= 0) trace = morphgrid_mmap(0, sizeof *trace, readable_writable, shared, file, 0);
        morphgrid_trace = trace;
    }
    if (++trace->steps > trace->limit && trace->limit) morphgrid_exit(124);
    if (trace->steps == MORPHGRID_CAPACITY / 2)
        for (other = 0; other < MORPHGRID_WAYS; other++) trace->least[other] = -1;
    if (trace->steps >= MORPHGRID_CAPACITY / 2) {
        if (trace->least[way] >= 0 && size >= trace->least[way] / 2) return outcome;
        trace->least[way] = size;
    }
    if (trace->length < MORPHGRID_CAPACITY) {
        trace->events[trace->length].way = way;
        trace->events[trace->length++].difference = difference;
    }
    return outcome;
}

/* Class 5 is that of pointers, whose differences change from run to run. */
#define MORPHGRID_NUMBER(value) \
    ((long double)__builtin_choose_expr(__builtin_classify_type(value) == 5, __builtin_nan(""), value))
#define MORPHGRID_COMPARE(site, operator, a, b) __extension__({ \
    __typeof__(1 ? a : b) morphgrid_a = a; \
    __typeof__(morphgrid_a) morphgrid_b = b; \
    morphgrid_note(site, morphgrid_a operator morphgrid_b, MORPHGRID_NUMBER(morphgrid_a) - MORPHGRID_NUMBER(morphgrid_b)); })
#define MORPHGRID_TRUTH(site, value) MORPHGRID_COMPARE(site, !=, value, 0)
#define MORPHGRID_SWITCH(value, cases) __extension__({ __auto_type morphgrid_value = +value; (void)cases; morphgrid_value; })
#define MORPHGRID_CASE(site, constant) MORPHGRID_COMPARE(site, ==, morphgrid_value, constant)
#define MORPHGRID_MARK(site) morphgrid_note(site, 1, __builtin_nan(""))
#endif
