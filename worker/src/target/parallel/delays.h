// What a seed makes of each point. A decision rests on the thread's place in its family, on the order in which it first
// came to that point, and on how often it has been there. None of those changes with addresses, or with a new build.

enum role {
    PLAIN,
    // It returns with a lock held, or lets one go.
    LOCK,
    UNLOCK,
    // It waits for another thread, and may then hold a lock.
    WAIT,
    WAIT_AND_LOCK,
    // It waits for another rank. A sender's delay decides whose message comes first.
    MESSAGE,
    SEND,
};

// The seed's remainder by `MANNERS`, as in the engine. In the first two, one thread runs at a time and ranks send in
// turn: a fault that stays even then is not one of timing. In the next two, threads begin at the same instant, which
// is all that can be done for a race with no call near it. From the fourth on, points are delayed at random.
enum { CHILD_FIRST, PARENT_FIRST, TOGETHER, TOGETHER_AND_DELAYED, MANNERS = 8 };

#define MICROSECOND 1000
#define MILLISECOND 1000000
#define MOST_POINTS 128
#define LONGEST_WAIT_FOR_A_TURN (50 * MILLISECOND)

static __thread __attribute__((tls_model("initial-exec"))) struct thread {
    uint64_t identity;
    uint32_t children, works, points_known;
    struct point {
        uintptr_t address;
        uint32_t visits;
    } points[MOST_POINTS];
} self;

static _Atomic uint64_t spent, common_start;
static _Atomic uint32_t threads_begun, threads_unnamed;
static _Atomic(struct thread *) turn;

static uint64_t mix(uint64_t state, uint64_t more) {
    uint64_t z = (state ^ more * 0xd6e8feb86659fd93) + 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static unsigned manner(void) { return board->seed % MANNERS; }
static bool may_delay(void) { return spent < board->budget; }
static bool takes_turns(void) { return manner() <= PARENT_FIRST && may_delay(); }

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

// By the system call itself, since the library's function is a point at which a thread can be cancelled.
static void rest(uint64_t nanoseconds) {
    int saved = errno;
    syscall(SYS_nanosleep, &(struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000}, NULL);
    errno = saved;
}

static void delay(uint64_t nanoseconds) {
    if (!may_delay()) return;
    // A sleep takes about this much longer than is asked.
    spent += nanoseconds + 50 * MICROSECOND;
    rest(nanoseconds);
}

// The holder may be waiting for this thread in some way that is not wrapped, so in the end the turn is taken from it.
static void take_turn(void) {
    if (!takes_turns() || turn == &self) return;
    uint64_t began = now();
    for (struct thread *nobody = NULL; !atomic_compare_exchange_strong(&turn, &nobody, &self); nobody = NULL) {
        if (now() - began > LONGEST_WAIT_FOR_A_TURN || !may_delay()) {
            spent += LONGEST_WAIT_FOR_A_TURN;
            turn = &self;
            return;
        }
        rest(20 * MICROSECOND);
    }
    spent += 100 * MICROSECOND;
}

static void give_up_turn(void) {
    struct thread *holder = &self;
    atomic_compare_exchange_strong(&turn, &holder, NULL);
}

// None once the thread has more points than are kept.
static struct point *visit(uintptr_t address) {
    struct point *point = self.points;
    while (point < self.points + self.points_known && point->address != address) point++;
    if (point == self.points + MOST_POINTS) return NULL;
    if (point == self.points + self.points_known) self.points_known++, point->address = address;
    point->visits++;
    return point;
}

// A point in a hot loop is delayed ever more rarely, so that it leaves some of the budget to the others.
static void maybe_delay(uintptr_t address) {
    struct point *point = manner() >= TOGETHER_AND_DELAYED && may_delay() ? visit(address) : NULL;
    if (!point) return;
    if (!self.identity) self.identity = mix(1, ++threads_unnamed);
    uint64_t style = mix(board->seed, 0), roll = mix(mix(mix(board->seed, self.identity), point - self.points), point->visits);
    uint64_t one_in = (2 + style % 3) * ((point->visits + 1ull) / 2);
    if (roll % one_in) return;
    // Each is from 64 µs to the seed's longest, which is 0.5, 2 or 8 ms; and any power of two is as likely.
    unsigned doublings = 4 + 2 * (style >> 8) % 6;
    delay(64ull * MICROSECOND << (roll >> 32) % doublings);
}

static void send_in_turn(uintptr_t address) {
    struct point *point = takes_turns() && own_rank ? visit(address) : NULL;
    if (!point || point->visits > 1) return;
    uint64_t ahead = 0;
    for (struct rank *rank = board->ranks; rank < board->ranks + MOST_RANKS; rank++)
        ahead += rank->is_present && (manner() == CHILD_FIRST ? rank < own_rank : rank > own_rank);
    delay(ahead * 5 * MILLISECOND);
}

static void before_call(enum role role, uintptr_t address) {
    if (!board->has_met_a_point) board->has_met_a_point = 1;
    if (role >= WAIT) give_up_turn();
    if (role == PLAIN && !self.works++) take_turn();
    if (role == SEND) send_in_turn(address);
    maybe_delay(address);
}

// A thread that holds a lock does not wait for its turn, as the one whose turn it is may want that lock.
static void after_call(enum role role, uintptr_t address) {
    if (role == UNLOCK || role == WAIT) take_turn();
    maybe_delay(address + 1);
}

// `begun` is what `threads_begun` was before the new thread was made.
static void after_creating(uint32_t begun, uintptr_t address) {
    if (manner() == CHILD_FIRST && takes_turns()) {
        give_up_turn();
        for (uint64_t began = now(); threads_begun == begun && now() - began < LONGEST_WAIT_FOR_A_TURN;)
            rest(20 * MICROSECOND);
        take_turn();
    }
    maybe_delay(address + 1);
}

// It spins, as waking from a sleep takes longer than many a thread's whole work.
static void begin_together(void) {
    const uint64_t gathering = 500 * MICROSECOND;
    uint64_t start = common_start, arrived = now();
    if (start < arrived && atomic_compare_exchange_strong(&common_start, &start, arrived + gathering))
        start = arrived + gathering;
    spent += gathering;
    while (now() < start) {}
}

// A thread starts, or begins its part of a parallel region. `ordinal` is its number among its siblings.
static void begin_work(uint64_t identity, uint32_t ordinal) {
    self.identity = identity;
    self.works++;
    if (takes_turns() && manner() == CHILD_FIRST && !ordinal) delay(MILLISECOND);
    take_turn();
    threads_begun++;
    maybe_delay(0);
    if ((manner() == TOGETHER || manner() == TOGETHER_AND_DELAYED) && may_delay()) begin_together();
}
