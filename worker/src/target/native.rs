//! Processes of this binary in which a tool serves requests, so that a runtime that crashes or hangs takes only
//! its own process down. They speak as the Python harness does.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::fd::{AsFd, FromRawFd};
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};

use morphgrid_engine::host::Halt;
use morphgrid_engine::value::Value;

use super::{Child, Limits, Starter};
use crate::python::{Calling, LOAD_LIMIT_OF_A_MODEL, marshal};

pub(super) struct Job {
    pub job: Value,
    pub folder: PathBuf,
    pub variables: Vec<(String, std::ffi::OsString)>,
    pub limits: Limits,
    pub heading: String,
}

impl Starter for Job {
    type Session = Calling;

    fn start(&mut self, alone: bool) -> Result<Calling, Halt> {
        let mut command = crate::own_binary(crate::SERVER);
        command.current_dir(&self.folder).envs(self.variables.iter().cloned()).stdin(Stdio::piped());
        let mut session = Calling::with(Child::spawn(&mut command, None)?, self.limits, alone)?;
        session.await_load(&marshal::frame(&self.job), LOAD_LIMIT_OF_A_MODEL, &self.heading)?;
        Ok(session)
    }

    fn rejects(&self) -> &[String] {
        &[]
    }
}

pub(crate) fn main() -> ExitCode {
    let failure = serve().err().filter(|error| error.kind() != io::ErrorKind::UnexpectedEof);
    failure.as_ref().inspect(|error| eprintln!("{error}"));
    // SAFETY: `_exit` runs no handlers, which some runtimes crash in.
    unsafe { libc::_exit(failure.is_some().into()) }
}

fn serve() -> io::Result<()> {
    let mut replies = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // What a library prints must not pass for a reply.
    // SAFETY: both descriptors are open, and nothing else here writes to standard output.
    unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) };
    // SAFETY: standard input is open, and nothing else here reads or closes it.
    let (mut requests, mut frame) = (BufReader::new(unsafe { File::from_raw_fd(libc::STDIN_FILENO) }), Vec::new());
    let mut send = |reply: Value| replies.write_all(&marshal::frame(&reply));

    let job = marshal::read(receive(&mut requests, &mut frame)?).map_err(io::Error::other)?;
    let mut server = match crate::tools().iter().find_map(|tool| tool.serve(&job)) {
        Some(Ok(server)) => server,
        Some(Err(why)) => return send(Value::record([("error", why.as_str().into())])),
        None => return Err(io::Error::other("no tool in this build serves that")),
    };
    send(Value::record([]))?;
    loop {
        let inputs = marshal::read_batch(receive(&mut requests, &mut frame)?).map_err(io::Error::other)?;
        let answers = inputs.iter().map(|input| match server(input) {
            // A dict is read as it stands, and needs no packing.
            Ok(output @ Value::Dict(_)) => output,
            Ok(output) => Value::Bytes(marshal::write(&output).into()),
            Err(why) => ["raised", "runtime error", &why].into_iter().map(Value::from).collect(),
        });
        send([answers.collect(), Value::Null, Value::Null, Value::Null].into_iter().collect())?;
    }
}

fn receive<'f>(requests: &mut impl Read, frame: &'f mut Vec<u8>) -> io::Result<&'f [u8]> {
    let mut header = [0; marshal::HEADER];
    requests.read_exact(&mut header)?;
    frame.resize(u64::from_le_bytes(header) as usize, 0);
    requests.read_exact(frame)?;
    Ok(frame)
}
