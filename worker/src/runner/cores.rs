//! Asks the station for more cores for the task that this thread serves.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard};

use super::messages::FromRunner;
use super::trips::Trips;
use super::warden;

pub(super) static TRIPS: Trips<()> = Trips::new();

// A thread that only helps a lane is told neither, and so asks the station once.
thread_local! {
    static HELD: Cell<u32> = const { Cell::new(0) };
    static ALL: Cell<u32> = const { Cell::new(u32::MAX) };
}

pub(super) fn begin_task(held: u32, all: u32) {
    HELD.set(held);
    ALL.set(all);
}

pub(super) fn reserve(cores: u32) {
    let cores = cores.min(ALL.get());
    if cores > HELD.get() {
        let (_, reserved) = TRIPS.ask(|trip| FromRunner::Reserve { trip, request: warden::request(), cores });
        reserved.blocking_recv().expect("a trip is kept until it is answered");
        HELD.set(cores);
    }
}

/// For a lock whose holder may reserve cores, and so may be waiting for ours.
pub(super) fn lock_without_them<T>(lock: &Mutex<T>) -> MutexGuard<'_, T> {
    lock.try_lock().unwrap_or_else(|_| {
        FromRunner::GiveBack { request: warden::request() }.send();
        let guard = lock.lock().expect("a panic aborts");
        reserve(HELD.replace(0));
        guard
    })
}
