// Tells the program's own calls from those that a runtime makes for itself, which would soak up the delays.

#define MOST_OBJECTS 512

static const char *const RUNTIMES[] = {
    "libc.so", "libpthread", "ld-linux", "libgcc_s", "libgomp", "libomp", "libiomp", "libmpi.", "libmpich", "libmpi_",
    "libopen-", "libpmix", "libprrte", "libevent", "libhwloc", "libmca_", "mca_", "libuc", "libfabric", "libpsm",
    "libibverbs", "libjemalloc", "libtcmalloc", "libasan", "libtsan", "mpirun", "mpiexec", "orte", "prte", "hydra_",
};

struct object {
    uintptr_t start;
    bool is_a_runtime;
    // Written last, which publishes the rest.
    _Atomic uintptr_t end;
};

static struct object objects[MOST_OBJECTS];
static _Atomic unsigned objects_known;

static bool names_a_runtime(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : *path ? path : program_invocation_short_name;
    for (size_t at = 0; at < sizeof RUNTIMES / sizeof *RUNTIMES; at++)
        if (strncmp(name, RUNTIMES[at], strlen(RUNTIMES[at])) == 0) return true;
    return false;
}

// `found` comes with the address to look for as its start.
static int describe(struct dl_phdr_info *info, size_t size, void *found) {
    (void)size;
    struct object *object = found;
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && object->start - start < segment->p_memsz) {
            object->start = start, object->end = start + segment->p_memsz;
            object->is_a_runtime = names_a_runtime(info->dlpi_name);
            return 1;
        }
    }
    return 0;
}

static bool is_in_a_runtime(uintptr_t address) {
    unsigned known = objects_known;
    for (unsigned at = 0; at < known && at < MOST_OBJECTS; at++)
        if (address < objects[at].end && address >= objects[at].start) return objects[at].is_a_runtime;
    // Code that was made at run time lies in no object.
    struct object found = {address, false, address + 1};
    dl_iterate_phdr(describe, &found);
    unsigned slot = known < MOST_OBJECTS ? objects_known++ : MOST_OBJECTS;
    if (slot < MOST_OBJECTS) {
        objects[slot].start = found.start, objects[slot].is_a_runtime = found.is_a_runtime;
        objects[slot].end = found.end;
    }
    return found.is_a_runtime;
}
