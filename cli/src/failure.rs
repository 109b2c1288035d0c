//! Why a command could not do its job, with the exit status that says whose fault that is.

use std::fmt::{self, Display};
use std::path::Path;

use morphgrid_coordinator::Fault;
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Problem;
use morphgrid_engine::text::printable;
use morphgrid_proto::finder::Miss;
use morphgrid_proto::link::explain;
use morphgrid_report::Exit;
use tonic::Code;

use crate::{logging, output};

pub struct Failure {
    pub exit: Exit,
    message: String,
}

impl Failure {
    /// The command or the campaign is wrong.
    pub fn wrong(message: impl Display) -> Self {
        Self { exit: Exit::Wrong, message: format!("{message:#}") }
    }

    /// The cluster or this machine failed.
    pub fn broken(message: impl Display) -> Self {
        Self { exit: Exit::Broken, message: format!("{message:#}") }
    }

    pub fn unreadable(path: &Path, error: &dyn Display) -> Self {
        Self::wrong(format!("cannot read {}: {error}", path.display()))
    }

    pub fn answer_to_another_task() -> Self {
        Self::broken("the worker answered another task")
    }

    pub fn interrupted() -> Self {
        Self { exit: Exit::Interrupted, message: "interrupted".into() }
    }

    pub fn report(self, json: bool) -> Exit {
        complain(&self.message);
        if json {
            output::print_json(&serde_json::json!({"error": self.message}));
        }
        self.exit
    }
}

pub fn complain(message: &str) {
    if logging::is_json() {
        return tracing::error!("{message}");
    }
    output::note(&format!("{} {}", console::style("error:").red().bold().for_stderr(), printable(message)));
}

impl Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::wrong(problem)
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::broken(error)
    }
}

impl From<Halt> for Failure {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Unusable(why) => Self::wrong(why),
            Halt::Machine(why) => Self::broken(why),
        }
    }
}

impl From<tonic::Status> for Failure {
    fn from(status: tonic::Status) -> Self {
        let why = explain(&status);
        match status.code() {
            Code::InvalidArgument | Code::NotFound | Code::FailedPrecondition => Self::wrong(why),
            Code::Unauthenticated | Code::PermissionDenied => Self::wrong(format!("the coordinator refuses: {why}")),
            Code::Unimplemented => Self::wrong("the coordinator is of an older release, which cannot do that"),
            Code::ResourceExhausted | Code::DataLoss => Self::broken(why),
            _ => Self::broken(format!("the coordinator failed: {why}")),
        }
    }
}

impl From<Miss> for Failure {
    fn from(miss: Miss) -> Self {
        if matches!(miss, Miss::Refused(_)) { Self::wrong(miss) } else { Self::broken(miss) }
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        if matches!(fault, Fault::Refused(_)) { Self::wrong(fault) } else { Self::broken(fault) }
    }
}
