/* Goes before each woven C or C++ file. It includes nothing, as the file may first have to define feature macros.
   The panel's other end is the worker's `panel.rs`. */
#ifndef morphgrid_is
#define morphgrid_is(number) (morphgrid_panel->alternative == (number))
#ifdef __cplusplus
extern "C" {
#endif
char *morphgrid_getenv(const char *) __asm__("getenv");
/* Not `open` and `close`, which the file may well have as names of its own. */
int morphgrid_openat(int, const char *, int, ...) __asm__("openat");
long morphgrid_syscall(long, ...) __asm__("syscall");
#if defined __x86_64__
#define MORPHGRID_CLOSE 3
#elif defined __aarch64__ || defined __riscv || defined __loongarch__
#define MORPHGRID_CLOSE 57
#else
#define MORPHGRID_CLOSE 6
#endif
void *morphgrid_mmap(void *, unsigned long, int, int, int, long) __asm__("mmap");
void morphgrid_exit(int) __asm__("_exit");

struct morphgrid_layout {
    unsigned long long limit, steps, overrun, firsts;
    unsigned active, alternative, trail[16], hits[MORPHGRID_PROBES];
};
/* Among the zeroed variables, it would lie in the way of a mutant that overruns an array. */
__attribute__((weak, visibility("hidden"), section(".data"))) struct morphgrid_layout *morphgrid_panel;

__attribute__((weak, visibility("hidden"), noinline)) unsigned morphgrid_at(unsigned probe) {
    static struct morphgrid_layout unshared;
    struct morphgrid_layout *panel = morphgrid_panel;
    if (!panel) {
        const int from_here = -100, read_write = 2, readable_writable = 3, shared = 1;
        const char *path = morphgrid_getenv("MORPHGRID_PANEL");
        int file = path ? morphgrid_openat(from_here, path, read_write) : -1;
        panel = &unshared;
        if (file >= 0) {
            panel = (struct morphgrid_layout *)morphgrid_mmap(0, sizeof *panel, readable_writable, shared, file, 0);
            morphgrid_syscall(MORPHGRID_CLOSE, file);
        }
        morphgrid_panel = panel;
    }
    if (!panel->hits[probe]) panel->trail[panel->firsts++ % 16] = probe;
    panel->hits[probe] = (unsigned)(panel->hits[probe] + 1ull) | 1u << 31;
    if (++panel->steps > panel->limit && panel->limit) {
        panel->steps = 0;
        panel->overrun = 1;
        morphgrid_exit(124);
    }
    return panel->active == probe ? panel->alternative : 0;
}
#ifdef __cplusplus
}
#endif
#endif
