//! Stops an expression that Starlark cannot stop, and says which one it was.
//!
//! Rust cannot recover from a failed allocation or an overflowed stack, nor interrupt a thread. So
//! the runner dies, but first names the evaluation on standard error, for the next runner to refuse.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use mimalloc::MiMalloc;
use morphgrid_engine::host::{Evaluation, Warden};

/// Past this, Starlark is asked to stop at its next check, which costs no process.
const SOFT_MEMORY_LIMIT: isize = 512 << 20;
/// Leaves room for a heap to double once more before that check comes.
const HARD_MEMORY_LIMIT: isize = 3 * SOFT_MEMORY_LIMIT;
const CPU_LIMIT: Duration = Duration::from_secs(10);
const MARK: &str = "culprit:";

static BANNED: OnceLock<HashSet<Evaluation>> = OnceLock::new();
static WATCHED: Mutex<Vec<Watched>> = Mutex::new(Vec::new());

// None of these has a destructor, so the allocator and the signal handler may always read them.
thread_local! {
    static REQUEST: Cell<u64> = const { Cell::new(0) };
    static CURRENT: Cell<Option<Evaluation>> = const { Cell::new(None) };
    /// The bytes allocated, less those freed, since the current evaluation began.
    static HELD: Cell<isize> = const { Cell::new(0) };
}

#[derive(Clone, Copy)]
pub(crate) struct Culprit {
    pub request: u64,
    pub evaluation: Evaluation,
}

impl Culprit {
    pub(crate) fn find(last_words: &str) -> Option<Self> {
        let mut numbers = last_words.split_once(MARK)?.1.split_whitespace().map_while(|number| number.parse().ok());
        Some(Self { request: numbers.next()?, evaluation: Evaluation { index: numbers.next()?, key: numbers.next()? } })
    }
}

/// The binary's allocator. It refuses an evaluation more than the hard limit.
pub struct MeteredAllocator;

fn admit(bytes: isize) -> bool {
    CURRENT.get().is_none() || {
        HELD.set(HELD.get().saturating_add(bytes));
        bytes <= 0 || HELD.get() <= HARD_MEMORY_LIMIT
    }
}

// SAFETY: every call goes to mimalloc unchanged, or reports failure with a null pointer.
unsafe impl GlobalAlloc for MeteredAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's guarantees are passed on.
        if admit(layout.size() as isize) { unsafe { MiMalloc.alloc(layout) } } else { std::ptr::null_mut() }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's guarantees are passed on.
        if admit(layout.size() as isize) { unsafe { MiMalloc.alloc_zeroed(layout) } } else { std::ptr::null_mut() }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let growth = size as isize - layout.size() as isize;
        // SAFETY: the caller's guarantees are passed on.
        if admit(growth) { unsafe { MiMalloc.realloc(block, layout, size) } } else { std::ptr::null_mut() }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        admit(-(layout.size() as isize));
        // SAFETY: the caller's guarantees are passed on.
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

pub(super) fn install(banned: &[Evaluation]) -> io::Result<()> {
    BANNED.get_or_init(|| banned.iter().copied().collect());
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
    for signal in [libc::SIGABRT, libc::SIGSEGV] {
        // SAFETY: all zeros are a valid `sigaction`, and the handler is async-signal-safe. It runs on
        // the alternate stack that the standard library gives every thread.
        let failed = unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = name_the_culprit as *const () as usize;
            action.sa_flags = libc::SA_ONSTACK;
            libc::sigaction(signal, &raw const action, std::ptr::null_mut()) != 0
        };
        if failed {
            return Err(io::Error::last_os_error());
        }
    }
    std::thread::Builder::new().spawn(patrol).map(drop)
}

pub(super) fn serving(request: u64) {
    REQUEST.set(request);
}

pub(super) fn request() -> u64 {
    REQUEST.get()
}

extern "C" fn name_the_culprit(signal: libc::c_int) {
    let mut line = io::Cursor::new([0u8; 96]);
    let _ = match CURRENT.get() {
        Some(Evaluation { index, key }) => writeln!(line, "\n{MARK} {} {index} {key}", REQUEST.get()),
        None => writeln!(line, "\nthe runner got signal {signal}"),
    };
    // SAFETY: the buffer holds at least `position` bytes, and both calls are async-signal-safe.
    unsafe {
        libc::write(libc::STDERR_FILENO, line.get_ref().as_ptr().cast(), line.position() as usize);
        libc::_exit(1);
    }
}

struct Watched {
    thread: libc::pthread_t,
    clock: libc::clockid_t,
    turns: Arc<AtomicU64>,
    /// The turn at the last look, and the thread's CPU time when that turn was first seen.
    seen: (u64, Duration),
}

/// Catches a loop inside a built-in function, where Starlark never checks.
fn patrol() {
    loop {
        std::thread::sleep(Duration::from_millis(500));
        for watched in WATCHED.lock().expect("a panic aborts").iter_mut() {
            let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            // SAFETY: `time` is valid for writing, and a thread leaves the list before it ends.
            unsafe { libc::clock_gettime(watched.clock, &raw mut time) };
            let (turn, used) =
                (watched.turns.load(Ordering::Relaxed), Duration::new(time.tv_sec as u64, time.tv_nsec as u32));
            if turn != watched.seen.0 || turn % 2 == 0 {
                watched.seen = (turn, used);
            } else if used.saturating_sub(watched.seen.1) > CPU_LIMIT {
                // SAFETY: the thread is alive, as above.
                unsafe { libc::pthread_kill(watched.thread, libc::SIGABRT) };
            }
        }
    }
}

pub(super) struct ThreadWarden {
    /// Odd during an evaluation.
    turns: Arc<AtomicU64>,
}

impl ThreadWarden {
    /// Watches the calling thread, which must drop it before it ends.
    pub(super) fn new() -> Self {
        let (turns, mut clock) = (Arc::new(AtomicU64::new(0)), 0);
        // SAFETY: the calling thread is alive, and `clock` is valid for writing.
        let thread = unsafe {
            libc::pthread_getcpuclockid(libc::pthread_self(), &raw mut clock);
            libc::pthread_self()
        };
        WATCHED.lock().expect("a panic aborts").push(Watched {
            thread,
            clock,
            turns: turns.clone(),
            seen: (0, Duration::ZERO),
        });
        Self { turns }
    }

    /// Only this thread writes, so it needs no locked instruction.
    fn take_turn(&self) {
        self.turns.store(self.turns.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
    }
}

impl Drop for ThreadWarden {
    fn drop(&mut self) {
        WATCHED.lock().expect("a panic aborts").retain(|watched| !Arc::ptr_eq(&watched.turns, &self.turns));
    }
}

impl Warden for ThreadWarden {
    fn enter(&self, evaluation: Evaluation) -> bool {
        if BANNED.get().is_some_and(|banned| banned.contains(&evaluation)) {
            return false;
        }
        HELD.set(0);
        CURRENT.set(Some(evaluation));
        self.take_turn();
        true
    }

    fn leave(&self) {
        self.take_turn();
        CURRENT.set(None);
    }

    fn is_over_memory(&self) -> bool {
        HELD.get() > SOFT_MEMORY_LIMIT
    }
}
