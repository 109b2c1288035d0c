//! A database of our own on a PostgreSQL server, which is gone when we are.

use morphgrid_engine::campaign::DrivenSpec;
use morphgrid_engine::host::Halt;
use morphgrid_engine::programs::{Invocation, Process, Programs};

pub(super) struct ScratchDatabase {
    pub name: String,
    /// A second psql, which has made the database, and drops it when its input ends. That happens even if we are killed.
    _steward: Box<dyn Process>,
}

impl ScratchDatabase {
    pub(super) fn create(spec: &DrivenSpec, programs: &dyn Programs) -> Result<Self, Halt> {
        let random = getrandom::u64().map_err(|error| Halt::Machine(error.to_string()))?;
        let name = format!("morphgrid_scratch_{random:016x}");
        // The new connection is for when the server has restarted in the meantime.
        let drop = format!("DROP DATABASE IF EXISTS {name} WITH (FORCE)");
        let flags = ["--no-psqlrc", "--no-password", "--quiet", "--file=-", "--command=\\connect", "--command", &drop];
        let argv = [spec.argv.value.clone(), flags.map(str::to_owned).into()].concat();
        let invocation = Invocation { argv: &argv, merges_errors: true, tidies_up: true, ..Invocation::default() };
        let mut steward = programs.start(&invocation)?;
        steward.send(format!("CREATE DATABASE {name} TEMPLATE template0;\n\\echo :ERROR {name}\n").as_bytes());
        let heard = steward.read_until(format!(" {name}\n").as_bytes())?;
        if heard.stop.is_none() && heard.output.ends_with("false") {
            return Ok(Self { name, _steward: steward });
        }
        let problem = spec.argv.place.problem("cannot make a scratch database on this server");
        let problem = problem.help("it takes PostgreSQL 13 or later, and a role that has CREATEDB and needs no prompt");
        Err(Halt::Unusable(format!("{problem}\n{}", heard.output.trim_end_matches("true").trim_end())))
    }
}
