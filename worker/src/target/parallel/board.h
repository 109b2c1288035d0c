// The file that the worker shares with every process of one call. `board.rs` has the same layout.

#define MOST_RANKS 1024

struct rank {
    _Atomic uint32_t is_present, waiting_threads;
    _Atomic uint64_t calls;
    char last_call[32];
};

struct board {
    uint64_t seed;
    // What each process may spend on delays, in nanoseconds. Zero turns them off.
    uint64_t budget;
    uint32_t splits_output;
    _Atomic uint32_t has_met_a_point;
    struct rank ranks[MOST_RANKS];
};

static struct board *board;
static struct rank *own_rank;

// Open MPI sets the first, and MPICH the second.
static long rank_number(void) {
    const char *text = getenv("OMPI_COMM_WORLD_RANK");
    if (!text) text = getenv("PMI_RANK");
    return text ? atol(text) : -1;
}

static int open_in(const char *folder, const char *name, int flags) {
    char path[4200];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return open(path, flags | O_CLOEXEC, 0600);
}

static void join_board(void) {
    const char *folder = getenv("MORPHGRID_BOARD");
    int file = folder ? open_in(folder, "board", O_RDWR) : -1;
    if (file < 0) return;
    struct board *mapped = mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (mapped == MAP_FAILED) return;
    board = mapped;
    long number = rank_number();
    if (number < 0 || number >= MOST_RANKS) return;
    own_rank = &board->ranks[number];
    // Only its first process is redirected, as the pipes that it gives its children must stay.
    if (atomic_exchange(&own_rank->is_present, 1) || !board->splits_output) return;
    char name[32];
    snprintf(name, sizeof name, "rank-%ld", number);
    int output = open_in(folder, name, O_WRONLY | O_CREAT | O_APPEND);
    if (output >= 0) dup2(output, STDOUT_FILENO), close(output);
}

static void begin_waiting(const char *call) {
    strncpy(own_rank->last_call, call, sizeof own_rank->last_call - 1);
    own_rank->calls++;
    own_rank->waiting_threads++;
}

static void end_waiting(void) { own_rank->waiting_threads--; }
