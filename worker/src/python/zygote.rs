//! The interpreter that a runner's Python processes are all forked from.

use std::io::{self, IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use morphgrid_engine::host::Halt;
use morphgrid_engine::value::Value;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::process::Pid;

use super::{Installation, marshal};
use crate::target::{Child, Pipes, Program};

/// Covers the slowest thing that a zygote does, which is to import a campaign's libraries.
const REPLY_LIMIT: Duration = Duration::from_secs(300);
const OLDEST_PYTHON: [i64; 2] = [3, 9];

pub(crate) struct Interpreter {
    program: Program,
    /// The root of the variant that the zygote starts in.
    pub(super) root: PathBuf,
    harness: PathBuf,
    version: OnceLock<String>,
    installation: OnceLock<Installation>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    zygote: Option<Arc<Zygote>>,
    libraries: Libraries,
    slowest_load: Option<Duration>,
}

/// What the original imports from outside the campaign.
#[derive(Default)]
enum Libraries {
    #[default]
    Unknown,
    /// Preloaded before the next fork. A campaign that needs only one process never pays for that.
    Known(Value),
    /// Preloaded, or found unfit for it.
    Settled,
}

struct Zygote {
    control: Mutex<UnixStream>,
    /// Dropping it ends the process.
    child: Mutex<Child>,
}

impl Interpreter {
    pub(crate) fn new(program: Program, root: PathBuf, harness: PathBuf) -> Self {
        Self {
            program,
            root,
            harness,
            version: OnceLock::new(),
            installation: OnceLock::new(),
            state: Mutex::default(),
        }
    }

    pub(crate) fn version(&self) -> Option<String> {
        self.version.get().cloned()
    }

    /// As the original found it once it had loaded, so with whatever that added to its path.
    pub(crate) fn installation(&self) -> Option<&Installation> {
        self.installation.get()
    }

    pub(super) fn wants_libraries(&self) -> bool {
        matches!(self.state.lock().expect("a panic aborts").libraries, Libraries::Unknown)
    }

    pub(super) fn slowest_load(&self) -> Option<Duration> {
        self.state.lock().expect("a panic aborts").slowest_load
    }

    /// Notes what a load of the original imported, and how long it took.
    pub(super) fn learn(&self, greeting: &Value, took: Duration) {
        if let Some(installation) = greeting.field("installation").and_then(Installation::described) {
            self.installation.get_or_init(|| installation);
        }
        let libraries = greeting.field("libraries").cloned().unwrap_or(Value::Null);
        let mut state = self.state.lock().expect("a panic aborts");
        state.slowest_load = state.slowest_load.max(Some(took));
        if matches!(state.libraries, Libraries::Unknown) && libraries != Value::Null {
            state.libraries = Libraries::Known(libraries);
        }
    }

    /// Forks a process for `job`, which shares the memory behind `progress` with us.
    pub(super) fn fork(&self, job: Value, progress: BorrowedFd<'_>) -> Result<Child, Halt> {
        let ((requests_out, requests), (replies, replies_in), (errors, errors_in)) =
            (io::pipe()?, io::pipe()?, io::pipe()?);
        let theirs = [requests_out.as_fd(), replies_in.as_fd(), errors_in.as_fd(), progress];
        let request = Value::record([("fork", job)]);

        let mut zygote = self.zygote(false)?;
        let forked = match zygote.ask(&request, &theirs) {
            Ok(pid) => Ok(pid),
            // A target can kill its parent.
            Err(_) => {
                zygote = self.zygote(true)?;
                zygote.ask(&request, &theirs)
            }
        };
        let pid = forked?
            .as_i64()
            .and_then(|pid| Pid::from_raw(pid as i32))
            .ok_or_else(|| io::Error::other("Python gave no process id"))?;
        let pipes = Pipes { input: Some(requests.into()), output: Some(replies.into()), errors: Some(errors.into()) };
        Ok(Child::adopt(pid, pipes, Box::new(move |pid| Ok(zygote.reap(pid))))?)
    }

    fn zygote(&self, fresh: bool) -> Result<Arc<Zygote>, Halt> {
        let mut state = self.state.lock().expect("a panic aborts");
        let mut zygote = match state.zygote.take().filter(|_| !fresh) {
            Some(zygote) => zygote,
            None => self.start()?,
        };
        if let Libraries::Known(libraries) = &state.libraries {
            if zygote.ask(&Value::record([("preload", libraries.clone())]), &[]).ok() != Some(Value::Bool(true)) {
                zygote = self.start()?;
            }
            state.libraries = Libraries::Settled;
        }
        Ok(state.zygote.insert(zygote).clone())
    }

    fn start(&self) -> Result<Arc<Zygote>, Halt> {
        let zygote = Zygote::start(&self.program, &self.harness)?;
        let greeting = receive(&mut zygote.control.lock().expect("a panic aborts"));
        let version: Vec<_> = greeting.iter().flat_map(Value::as_list).flatten().filter_map(Value::as_i64).collect();
        if version.as_slice() < OLDEST_PYTHON.as_slice() {
            let mut child = zygote.child.lock().expect("a panic aborts");
            child.pump(&mut &[][..], &mut Vec::new(), Duration::from_millis(100))?;
            let [major, minor] = OLDEST_PYTHON;
            return Err(Halt::Unusable(format!(
                "cannot start Python, which must be version {major}.{minor} or later\n{}",
                child.complaints()
            )));
        }
        self.version.get_or_init(|| version.iter().map(i64::to_string).collect::<Vec<_>>().join("."));
        Ok(Arc::new(zygote))
    }
}

impl Zygote {
    fn start(program: &Program, harness: &Path) -> Result<Self, Halt> {
        let (control, theirs) = UnixStream::pair()?;
        control.set_read_timeout(Some(REPLY_LIMIT))?;
        // Naming the folder would go through `runpy`, whose imports are a sixth of the start.
        let script = harness.join("__main__.py");
        let child = Child::spawn(program.command().arg(script).stdin(OwnedFd::from(theirs)), None)?;
        Ok(Self { control: Mutex::new(control), child: Mutex::new(child) })
    }

    fn ask(&self, request: &Value, descriptors: &[BorrowedFd<'_>]) -> io::Result<Value> {
        let frame = marshal::frame(request);
        let (header, body) = frame.split_at(marshal::HEADER);
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
        let mut extras = SendAncillaryBuffer::new(&mut space);
        if !descriptors.is_empty() {
            extras.push(SendAncillaryMessage::ScmRights(descriptors));
        }
        let mut control = self.control.lock().expect("a panic aborts");
        rustix::net::sendmsg(&*control, &[IoSlice::new(header)], &mut extras, SendFlags::NOSIGNAL)?;
        control.write_all(body)?;
        receive(&mut control)
    }

    /// If the zygote has gone, the keeper has the status, and all that is known is that the process ended.
    fn reap(&self, pid: Pid) -> ExitStatus {
        let status = self.ask(&Value::record([("reap", Value::Int(pid.as_raw_nonzero().get().into()))]), &[]);
        ExitStatus::from_raw(
            status.ok().and_then(|status| status.as_i64()).map_or(libc::SIGKILL, |status| status as i32),
        )
    }
}

fn receive(control: &mut UnixStream) -> io::Result<Value> {
    let mut header = [0; marshal::HEADER];
    control.read_exact(&mut header)?;
    let mut body = Vec::new();
    control.take(u64::from_le_bytes(header)).read_to_end(&mut body)?;
    marshal::read(&body).map_err(io::Error::other)
}
