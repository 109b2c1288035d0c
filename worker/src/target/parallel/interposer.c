// Preloaded into a parallel program. It wraps the calls by which threads and ranks meet, delays them as a seed says,
// tells the worker where each rank waits, and gives each rank an output file of its own.
//
// It declares none of the functions that it wraps, and calls none of them for itself.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "board.h"
#include "delays.h"
#include "objects.h"

// Every wrapped function takes at most twelve integers or pointers, and returns one or nothing. So one signature
// forwards them all, whichever MPI's types they have.
typedef uintptr_t word;
#define PARAMETERS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l
typedef word (*function)(PARAMETERS);

struct wrapped {
    const char *name;
    _Atomic(function) real;
};

static function find(const char *name, void *caller) {
    void *found = dlsym(RTLD_NEXT, name);
    Dl_info module;
    // From glibc, that may be the condition variable of 2002, whose layout differs. A sanitizer's own must not be missed.
    if (found && strncmp(name, "pthread_cond_", 13) == 0 && dladdr(found, &module) &&
        (strstr(module.dli_fname, "/libc.so") || strstr(module.dli_fname, "/libpthread.so"))) {
        void *current = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
        if (current) found = current;
    }
    // A module that was loaded on its own, as Python's are, keeps its libraries to itself.
    void *handle = !found && caller && dladdr(caller, &module) ? dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    return (function)(handle ? dlsym(handle, name) : found);
}

static function real(struct wrapped *wrapped, void *caller) {
    function known = wrapped->real;
    if (!known && !(known = wrapped->real = find(wrapped->name, caller))) {
        fprintf(stderr, "morphgrid: the program calls %s, which none of its libraries has\n", wrapped->name);
        abort();
    }
    return known;
}

#define EXPORT(name) \
    static struct wrapped wrapped_##name = {#name, NULL}; \
    __attribute__((visibility("default"))) word wrap_##name(PARAMETERS) __asm__(#name); \
    word wrap_##name(PARAMETERS)

static bool is_watched(void *caller) { return board && !is_in_a_runtime((uintptr_t)caller); }

static word around(struct wrapped *wrapped, enum role role, void *caller, PARAMETERS) {
    function call = real(wrapped, caller);
    if (!is_watched(caller)) return call(ARGUMENTS);
    before_call(role, (uintptr_t)caller);
    bool waits_for_ranks = (role == MESSAGE || role == SEND) && own_rank;
    if (waits_for_ranks) begin_waiting(wrapped->name);
    word result = call(ARGUMENTS);
    if (waits_for_ranks) end_waiting();
    after_call(role, (uintptr_t)caller);
    return result;
}

#define POINT(name, role) \
    EXPORT(name) { return around(&wrapped_##name, role, __builtin_return_address(0), ARGUMENTS); }
#include "points.h"
#undef POINT

struct start {
    word (*run)(word);
    word argument;
    uint64_t identity;
    uint32_t ordinal;
};

static word run_thread(word handed) {
    struct start start = *(struct start *)handed;
    free((void *)handed);
    begin_work(start.identity, start.ordinal);
    word result = start.run(start.argument);
    give_up_turn();
    return result;
}

// In its place among the arguments, `run` is followed by what it takes.
static word create(struct wrapped *wrapped, void *caller, word *arguments, int run) {
    struct start *start = is_watched(caller) ? malloc(sizeof *start) : NULL;
    if (start) {
        before_call(PLAIN, (uintptr_t)caller);
        uint32_t ordinal = ++self.children;
        *start = (struct start){(word(*)(word))arguments[run], arguments[run + 1], mix(self.identity, ordinal), ordinal};
        arguments[run] = (word)run_thread;
        arguments[run + 1] = (word)start;
    }
    uint32_t begun = threads_begun;
    int failure = real(wrapped, caller)(arguments[0], arguments[1], arguments[2], arguments[3], 0, 0, 0, 0, 0, 0, 0, 0);
    if (failure) free(start);
    if (start && !failure) after_creating(begun, (uintptr_t)caller);
    return failure;
}

EXPORT(pthread_create) { return create(&wrapped_pthread_create, __builtin_return_address(0), (word[]){ARGUMENTS}, 2); }
EXPORT(thrd_create) { return create(&wrapped_thrd_create, __builtin_return_address(0), (word[]){ARGUMENTS}, 1); }

struct region {
    void (*run)(word);
    word argument;
    uint64_t identity;
    function thread_number;
};

static void run_region(struct region *region) {
    uint32_t number = (uint32_t)region->thread_number(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    begin_work(number ? mix(region->identity, number) : self.identity, number);
    region->run(region->argument);
    give_up_turn();
}

// Each of these hands gcc's OpenMP runtime the body of a parallel region, and then what that takes.
static word parallel(struct wrapped *wrapped, void *caller, PARAMETERS) {
    static struct wrapped thread_number = {"omp_get_thread_num", NULL};
    struct region region = {(void (*)(word))a, b, self.identity, real(&thread_number, caller)};
    if (is_watched(caller)) a = (word)run_region, b = (word)&region;
    return around(wrapped, WAIT, caller, ARGUMENTS);
}

#define REGION(name) EXPORT(name) { return parallel(&wrapped_##name, __builtin_return_address(0), ARGUMENTS); }
REGION(GOMP_parallel)
REGION(GOMP_parallel_sections)
REGION(GOMP_parallel_loop_static)
REGION(GOMP_parallel_loop_dynamic)
REGION(GOMP_parallel_loop_guided)
REGION(GOMP_parallel_loop_runtime)
REGION(GOMP_parallel_loop_nonmonotonic_dynamic)
REGION(GOMP_parallel_loop_nonmonotonic_guided)
REGION(GOMP_parallel_loop_nonmonotonic_runtime)
REGION(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

__attribute__((constructor)) static void load(void) {
    // A later look-up would take the loader's lock while the program holds one of its own.
#define POINT(name, role) \
    if (!wrapped_##name.real) wrapped_##name.real = find(#name, NULL);
#include "points.h"
    dlerror();
    join_board();
    self.identity = mix(0, own_rank ? (uint64_t)(own_rank - board->ranks) : 0);
    errno = 0;
}
