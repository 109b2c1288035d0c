//! Our end of `fork_server.c`: a program that is started once, and forked for each input.

use std::fs::{self, File};
use std::io::{self, IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::process::Pid;

use super::preload::{PRELOAD, library_in};
use super::{Child, Pipes};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/fork_server.so"));
const REPLY_LIMIT: Duration = Duration::from_secs(60);
/// The kernel's limit on one argument. A longer one is left to `exec`, which says so.
const MOST_BYTES: usize = 128 << 10;

pub(super) struct ForkServer {
    control: Arc<UnixStream>,
    /// Dropping it ends the process.
    _child: Child,
}

impl ForkServer {
    /// None for a program that cannot be forked faithfully. `command` must have as many arguments as later calls, and
    /// every variable that they set.
    pub(super) fn start(mut command: Command, memory: Option<u64>, scratch: &Path) -> Option<Self> {
        let has_a_preload = command.get_envs().any(|(name, _)| name == PRELOAD) || std::env::var_os(PRELOAD).is_some();
        if has_a_preload || !is_loaded_by_glibc(Path::new(command.get_program())) {
            return None;
        }
        let library = library_in(scratch, "fork_server.so", LIBRARY).ok()??;
        let (control, theirs) = UnixStream::pair().ok()?;
        control.set_read_timeout(Some(REPLY_LIMIT)).ok()?;
        let child = Child::try_spawn(command.env(PRELOAD, library).stdin(OwnedFd::from(theirs)), memory).ok()?;
        drop(command);
        receive(&control).ok()?;
        // A copy would lack the threads that a library has started.
        let threads = fs::read_dir(format!("/proc/{}/task", child.pid().as_raw_nonzero())).ok()?.count();
        (threads == 1).then(|| Self { control: Arc::new(control), _child: child })
    }

    /// `words` are the arguments, and then variables as `NAME=VALUE`.
    pub(super) fn fork(&self, words: &[String], has_input: bool) -> io::Result<Child> {
        let body: String = words.iter().flat_map(|word| [word, "\0"]).collect();
        if body.len() > MOST_BYTES {
            return Err(io::ErrorKind::ArgumentListTooLong.into());
        }
        let ((output, their_output), (errors, their_errors)) = (io::pipe()?, io::pipe()?);
        let (their_input, input): (OwnedFd, _) = match has_input {
            true => io::pipe().map(|(theirs, ours)| (theirs.into(), Some(ours.into())))?,
            false => (File::open("/dev/null")?.into(), None),
        };
        let theirs = [their_input.as_fd(), their_output.as_fd(), their_errors.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut extras = SendAncillaryBuffer::new(&mut space);
        extras.push(SendAncillaryMessage::ScmRights(&theirs));
        let length = (body.len() as u32).to_ne_bytes();
        rustix::net::sendmsg(&*self.control, &[IoSlice::new(&length)], &mut extras, SendFlags::NOSIGNAL)?;
        (&*self.control).write_all(body.as_bytes())?;

        let pid = Pid::from_raw(receive(&self.control)?).ok_or_else(|| io::Error::other("it gave no process id"))?;
        let (pipes, control) =
            (Pipes { input, output: Some(output.into()), errors: Some(errors.into()) }, self.control.clone());
        // If the copy has killed the server, all that is known is that it ended.
        Child::adopt(
            pid,
            pipes,
            Box::new(move |_| Ok(ExitStatus::from_raw(receive(&control).unwrap_or(libc::SIGKILL)))),
        )
    }
}

fn receive(mut control: &UnixStream) -> io::Result<i32> {
    let mut number = [0; 4];
    control.read_exact(&mut number).map(|()| i32::from_ne_bytes(number))
}

/// And of 64 bits, as the library is. The name of an executable's loader follows its headers.
fn is_loaded_by_glibc(program: &Path) -> bool {
    let mut start = Vec::new();
    let is_read = File::open(program).and_then(|file| file.take(4096).read_to_end(&mut start)).is_ok();
    is_read && start.starts_with(b"\x7fELF\x02") && start.windows(9).any(|bytes| bytes == b"/ld-linux")
}
