//! A process in a group of its own, with pipes that never block the thread that serves them.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use morphgrid_engine::host::Halt;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::process::{self, Pid, PidfdFlags, Resource, Rlimit, Signal, WaitOptions};

/// How much of the end of standard error is kept for messages.
const COMPLAINT_BYTES: usize = 4 << 10;
const COMPLAINT_LINES: usize = 30;

/// The most that one round reads from a pipe, so that a flood cannot keep the limits from being checked.
const READ_BYTES: usize = 1 << 20;

/// Our ends. Each becomes `None` once it is closed.
pub(crate) struct Pipes {
    pub input: Option<OwnedFd>,
    pub output: Option<OwnedFd>,
    pub errors: Option<OwnedFd>,
}

/// Collects the status of a process that has been killed, or has ended.
type Reaper = Box<dyn FnOnce(Pid) -> io::Result<ExitStatus> + Send>;

/// Dropping it ends the whole group.
pub(crate) struct Child {
    pid: Pid,
    /// Readable once the process has ended, even if its children hold its pipes open.
    exit: OwnedFd,
    pipes: Pipes,
    stopped_reading: bool,
    complaints: Vec<u8>,
    complaints_kept: usize,
    reaper: Option<Reaper>,
}

impl Child {
    /// Starts `command` with piped output. `memory` caps what it can allocate.
    pub(crate) fn spawn(command: &mut Command, memory: Option<u64>) -> Result<Self, Halt> {
        Self::try_spawn(command, memory).map_err(|error| cannot_start(command, &error))
    }

    pub(super) fn try_spawn(command: &mut Command, memory: Option<u64>) -> io::Result<Self> {
        Self::launch(command.stdout(Stdio::piped()).stderr(Stdio::piped()), memory, None)
    }

    /// With one pipe for its output and its errors. It takes `command`, which would hold that pipe open.
    pub(super) fn spawn_merged(mut command: Command) -> Result<Self, Halt> {
        let (reader, writer) = io::pipe()?;
        command.stdout(writer.try_clone()?).stderr(writer);
        Self::launch(&mut command, None, Some(reader.into())).map_err(|error| cannot_start(&command, &error))
    }

    fn launch(command: &mut Command, memory: Option<u64>, output: Option<OwnedFd>) -> io::Result<Self> {
        command.process_group(0);
        // Only where asked, since it takes a full `fork` in place of the faster `posix_spawn`.
        if let Some(bytes) = memory {
            let limit = Rlimit { current: Some(bytes), maximum: Some(bytes) };
            // SAFETY: the closure makes one system call, and allocates nothing.
            unsafe { command.pre_exec(move || Ok(process::setrlimit(Resource::Data, limit)?)) };
        }
        let mut tries_left = 100;
        let mut child = loop {
            match command.spawn() {
                // Another thread's child holds a program that we just wrote open, until it calls `exec`.
                Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy && tries_left > 0 => tries_left -= 1,
                other => break other?,
            }
            std::thread::sleep(Duration::from_millis(10));
        };
        let pipes = Pipes {
            input: child.stdin.take().map(Into::into),
            output: output.or(child.stdout.take().map(Into::into)),
            errors: child.stderr.take().map(Into::into),
        };
        Self::adopt(Pid::from_child(&child), pipes, Box::new(reap_own_child))
    }

    /// Takes charge of a process that leads its group.
    pub(crate) fn adopt(pid: Pid, pipes: Pipes, reaper: Reaper) -> io::Result<Self> {
        for pipe in [&pipes.input, &pipes.output, &pipes.errors].into_iter().flatten() {
            rustix::io::ioctl_fionbio(pipe, true)?;
        }
        let exit = process::pidfd_open(pid, PidfdFlags::empty())
            .map_err(|error| io::Error::other(format!("cannot watch a process, which needs Linux 5.3: {error}")))?;
        let (complaints, complaints_kept) = (Vec::new(), COMPLAINT_BYTES);
        Ok(Self { pid, exit, pipes, stopped_reading: false, complaints, complaints_kept, reaper: Some(reaper) })
    }

    pub(crate) fn pid(&self) -> Pid {
        self.pid
    }

    /// Fewer turns then carry a large message. It is refused past the system's limits, which costs only speed.
    pub(crate) fn widen_pipes(&self) {
        for pipe in [&self.pipes.input, &self.pipes.output].into_iter().flatten() {
            let _ = rustix::pipe::fcntl_setpipe_size(pipe, READ_BYTES);
        }
    }

    pub(super) fn close_input(&mut self) {
        self.pipes.input = None;
    }

    /// The bytes that were sent and that it has not read yet.
    pub(super) fn unread_input(&self) -> usize {
        self.pipes.input.as_ref().and_then(|input| rustix::io::ioctl_fionread(input).ok()).unwrap_or(0) as usize
    }

    /// Sends what the pipe takes at once.
    pub(crate) fn send(&mut self, unsent: &mut &[u8]) -> io::Result<()> {
        let Some(input) = self.pipes.input.as_ref().filter(|_| !unsent.is_empty()) else { return Ok(()) };
        match rustix::io::write(input, unsent) {
            Ok(sent) => *unsent = &unsent[sent..],
            Err(Errno::AGAIN | Errno::INTR) => {}
            Err(Errno::PIPE) => self.stopped_reading = true,
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// Waits up to `patience` for any pipe, and serves those that are ready. True once the process
    /// has ended, with all that it wrote read.
    pub(crate) fn pump(&mut self, unsent: &mut &[u8], received: &mut Vec<u8>, patience: Duration) -> io::Result<bool> {
        let input = self.pipes.input.as_ref().filter(|_| !unsent.is_empty() && !self.stopped_reading);
        let wanted = [
            (Some(&self.exit), PollFlags::IN),
            (self.pipes.output.as_ref(), PollFlags::IN),
            (self.pipes.errors.as_ref(), PollFlags::IN),
            (input, PollFlags::OUT),
        ];
        // A pipe that is not wanted gives its place to the process's own descriptor, which is harmless.
        let mut polled =
            wanted.map(|(pipe, event)| PollFd::from_borrowed_fd(pipe.unwrap_or(&self.exit).as_fd(), event));
        match rustix::event::poll(&mut polled, Timespec::try_from(patience).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let [ended, output, errors, input] = polled.map(|pipe| !pipe.revents().is_empty());
        if output || ended {
            read_available(&mut self.pipes.output, received)?;
        }
        if errors || ended {
            read_available(&mut self.pipes.errors, &mut self.complaints)?;
            self.complaints.drain(..self.complaints.len().saturating_sub(self.complaints_kept));
        }
        if input {
            self.send(unsent)?;
        }
        Ok(ended)
    }

    /// The end of what it has written to standard error.
    pub(crate) fn complaints(&self) -> String {
        last_lines(&self.complaints)
    }

    pub(super) fn keep_complaints(&mut self, bytes: usize) {
        self.complaints_kept = bytes;
    }

    pub(super) fn all_complaints(&self) -> &[u8] {
        &self.complaints
    }

    /// Ends the group, and returns the status of its leader.
    pub(crate) fn finish(&mut self) -> io::Result<ExitStatus> {
        let reaper = self.reaper.take().ok_or_else(|| io::Error::other("the process was finished twice"))?;
        // Until it is reaped, the leader keeps both ids from being given to a stranger.
        let _ = process::kill_process_group(self.pid, Signal::KILL);
        let _ = process::pidfd_send_signal(&self.exit, Signal::KILL);
        reaper(self.pid)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if self.reaper.is_some() {
            let _ = self.finish();
        }
    }
}

fn reap_own_child(pid: Pid) -> io::Result<ExitStatus> {
    let reaped = rustix::io::retry_on_intr(|| process::waitpid(Some(pid), WaitOptions::empty()))?;
    Ok(ExitStatus::from_raw(reaped.map_or(0, |(_, status)| status.as_raw())))
}

fn read_available(pipe: &mut Option<OwnedFd>, into: &mut Vec<u8>) -> io::Result<()> {
    let before = into.len();
    while let Some(open) = pipe.as_ref().filter(|_| into.len() - before <= READ_BYTES) {
        into.reserve(COMPLAINT_BYTES);
        match rustix::io::read(open, rustix::buffer::spare_capacity(into)) {
            Ok(0) => *pipe = None,
            Ok(_) | Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => break,
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

pub(super) fn last_lines(said: &[u8]) -> String {
    let text = String::from_utf8_lossy(&said[said.len().saturating_sub(COMPLAINT_BYTES)..]);
    let lines: Vec<_> = text.trim_end().lines().collect();
    lines[lines.len().saturating_sub(COMPLAINT_LINES)..].join("\n")
}

/// Tells a program that can never start from a machine that is short of something.
pub(super) fn cannot_start(command: &Command, error: &io::Error) -> Halt {
    let name = std::path::Path::new(command.get_program()).file_name().unwrap_or_default().display();
    match Errno::from_io_error(error) {
        Some(Errno::NOEXEC | Errno::NOENT) => Halt::Unusable(format!(
            "cannot start {name}: {error}; if it is a script, check its `#!` line and its line ends"
        )),
        Some(Errno::ACCESS | Errno::NOTDIR | Errno::LIBBAD) => Halt::Unusable(format!("cannot start {name}: {error}")),
        _ => Halt::Machine(format!("cannot start {name}: {error}")),
    }
}

pub(crate) fn signal_name(signal: i32) -> String {
    use libc::{
        SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGSEGV, SIGSYS, SIGTERM,
        SIGTRAP, SIGXCPU, SIGXFSZ,
    };
    macro_rules! names {
        ($($name:ident),+) => {
            match signal {
                $($name => stringify!($name).to_owned(),)+
                other => format!("signal {other}"),
            }
        };
    }
    names!(
        SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGSEGV, SIGSYS, SIGTERM,
        SIGTRAP, SIGXCPU, SIGXFSZ
    )
}
