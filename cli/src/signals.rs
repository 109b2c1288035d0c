//! Requests to stop.

use morphgrid_report::Exit;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// Once this exists, SIGINT and SIGTERM wait to be asked for in place of ending the process.
pub struct Interrupts {
    interrupt: Signal,
    terminate: Signal,
    terminated: bool,
}

impl Interrupts {
    pub fn catch() -> std::io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            terminated: false,
        })
    }

    /// Runs `work` to its end, unless an interrupt comes first.
    pub async fn unless<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            done = work => return Some(done),
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => self.terminated = true,
        }
        None
    }

    /// Waits for the next.
    pub async fn next(&mut self) {
        self.unless(std::future::pending::<()>()).await;
    }

    pub fn was_terminated(&self) -> bool {
        self.terminated
    }

    /// SIGTERM is how a server is meant to end, and a service manager takes any other status for a fault.
    pub fn exit_of_a_server(&self) -> Exit {
        if self.terminated { Exit::Passed } else { Exit::Interrupted }
    }
}
