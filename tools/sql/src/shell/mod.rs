//! The `sql` target: a database and a query in, and rows out.

mod reply;
mod scratch;
mod session;

use std::sync::Arc;
use std::time::Duration;

use morphgrid_engine::campaign::DrivenSpec;
use morphgrid_engine::finding::{ERROR, Failure};
use morphgrid_engine::host::Halt;
use morphgrid_engine::programs::{Heard, Invocation, Process, Programs};
use morphgrid_engine::target::{Answer, Pace, Reply, Target, Trouble};
use morphgrid_engine::text::clipped;
use morphgrid_engine::value::Value;

use crate::case::{self, Setup};
use crate::dialect::Dialect;
use crate::text::statements;
pub(crate) use reply::{HANG, Outcome};
use scratch::ScratchDatabase;
use session::{Commands, MARKER};

pub(crate) struct Shell {
    programs: Arc<dyn Programs>,
    argv: Vec<String>,
    dialect: Dialect,
    keeps_order: bool,
    commands: Commands,
    process: Option<Box<dyn Process>>,
    /// What the process holds, with what went wrong in making that.
    loaded: Option<(Setup, Option<Outcome>)>,
    /// Last, so that it goes after the process that uses it.
    _scratch: Option<ScratchDatabase>,
}

impl Shell {
    pub(crate) fn start(spec: &DrivenSpec, timeout: Duration, programs: Arc<dyn Programs>) -> Result<Self, Halt> {
        spec.allow_only(&["dialect", "ordered"])?;
        let (dialect, keeps_order, mut argv) =
            (Dialect::of(spec)?, spec.options.flag("ordered")?, spec.argv.value.clone());
        let scratch = (dialect == Dialect::Postgres).then(|| ScratchDatabase::create(spec, &*programs)).transpose()?;
        argv.extend(scratch.iter().flat_map(|_| ["--no-psqlrc", "--no-password"].map(str::to_owned)));
        let commands = scratch
            .as_ref()
            .map_or_else(|| Commands::in_memory(dialect), |it| Commands::on_a_server(&it.name, timeout));
        let mut shell =
            Self { programs, argv, dialect, keeps_order, commands, process: None, loaded: None, _scratch: scratch };
        shell.process = Some(shell.connect().map_err(|halt| match halt {
            Halt::Machine(why) => {
                Halt::Unusable(format!("{}\n{why}", spec.argv.place.problem("the shell cannot be used")))
            }
            unusable => unusable,
        })?);
        Ok(shell)
    }

    pub(crate) fn of(target: &mut dyn Target) -> Result<&mut Self, Halt> {
        let shell = target.as_any().and_then(|it| it.downcast_mut());
        shell.ok_or_else(|| Halt::Unusable("the `sql.` relations cannot run on an engine that is traced".into()))
    }

    pub(crate) fn name(&self) -> &str {
        &self.argv[0]
    }

    /// The next query gets a fresh process.
    pub(crate) fn forget(&mut self) {
        (self.process, self.loaded) = (None, None);
    }

    fn connect(&self) -> Result<Box<dyn Process>, Halt> {
        /// A server that has crashed takes a moment to come back.
        const TRIES: u32 = 20;
        let Commands { greeting, proof: (question, answer), mark, .. } = &self.commands;
        let invocation = Invocation { argv: &self.argv, merges_errors: true, pipelines: true, ..Invocation::default() };
        let mut tries = 0;
        loop {
            let mut process = self.programs.start(&invocation)?;
            process.send([greeting, *mark, question, mark].concat().as_bytes());
            let mut heard = process.read_until(MARKER.as_bytes())?;
            if heard.stop.is_none() {
                heard = process.read_until(MARKER.as_bytes())?;
            }
            if heard.stop.is_none() && heard.output == *answer {
                return Ok(process);
            }
            tries += 1;
            if self.dialect != Dialect::Postgres || tries == TRIES {
                let how = heard
                    .stop
                    .map_or_else(|| format!("it does not answer as {:?} does", self.dialect), |stop| stop.to_string());
                return Err(Halt::Machine(format!("{how}\n{}", clipped(heard.output.trim(), 1_000))));
            }
            std::thread::sleep(Duration::from_millis(250));
        }
    }

    fn send(&mut self, text: &str) -> Result<(), Halt> {
        let process = match self.process.take() {
            Some(process) => process,
            None => self.connect()?,
        };
        self.process.insert(process).send(text.as_bytes());
        Ok(())
    }

    fn hear(&mut self) -> Result<Heard, Halt> {
        let heard = self.process.as_mut().map(|it| it.read_until(MARKER.as_bytes())).transpose()?.unwrap_or_default();
        heard.stop.is_some().then(|| self.forget());
        Ok(heard)
    }

    /// What went wrong, if anything did.
    fn load(&mut self, setup: &Setup) -> Result<Option<Outcome>, Halt> {
        if let Some((_, trouble)) = self.loaded.as_ref().filter(|(loaded, _)| loaded == setup) {
            return Ok(trouble.clone());
        }
        let mut script = [&self.commands.reset, self.commands.mark].concat();
        match statements(&setup.script, self.dialect) {
            Ok(statements) => {
                script.extend(statements.into_iter().flat_map(|it| [it, ";\n"]).chain([self.commands.mark]))
            }
            Err(why) => return Ok(Some(Outcome::Refused(format!("in the setup, {why}")))),
        }
        self.send(&script)?;
        let emptied = self.hear()?;
        if reply::trouble(&emptied, self.dialect).is_some() {
            self.forget();
            return Err(Halt::Machine(format!("cannot empty the scratch database\n{}", emptied.output)));
        }
        let trouble = match reply::trouble(&self.hear()?, self.dialect) {
            Some(Outcome::Refused(why)) => {
                (!setup.ignores_errors).then(|| Outcome::Refused(format!("the setup fails: {why}")))
            }
            other => other,
        };
        self.loaded = Some((setup.clone(), trouble.clone()));
        Ok(trouble)
    }

    /// All but a lone SELECT is rolled back, so that no query can change the answer to another.
    fn write(&self, query: &str, out: &mut String) -> Result<(), String> {
        let statements = statements(query, self.dialect).map_err(|why| format!("in the query, {why}"))?;
        let only_reads =
            matches!(statements[..], [one] if one.get(..6).is_some_and(|it| it.eq_ignore_ascii_case("SELECT")));
        out.push_str(if only_reads { "" } else { "BEGIN;\n" });
        out.extend(statements.into_iter().flat_map(|statement| [statement, ";\n"]));
        out.extend([if only_reads { "" } else { "ROLLBACK;\n" }, self.commands.mark]);
        Ok(())
    }

    /// The queries are sent ahead of their answers.
    pub(crate) fn ask(&mut self, setup: &Setup, queries: &[&str]) -> Result<Vec<Outcome>, Halt> {
        let mut outcomes = Vec::with_capacity(queries.len());
        while outcomes.len() < queries.len() {
            if let Some(trouble) = self.load(setup)? {
                outcomes.resize(queries.len(), trouble);
                break;
            }
            let mut script = String::with_capacity(queries.iter().map(|query| query.len() + 32).sum());
            let written = Vec::from_iter(queries[outcomes.len()..].iter().map(|query| self.write(query, &mut script)));
            self.send(&script)?;
            for was_sent in written {
                outcomes.push(match was_sent {
                    Ok(()) => reply::read(&self.hear()?, self.dialect, self.keeps_order),
                    Err(why) => Outcome::Refused(why),
                });
                // After an internal error DuckDB refuses all else.
                if matches!(outcomes.last(), Some(Outcome::Failed(..))) {
                    self.forget();
                    break;
                }
            }
        }
        Ok(outcomes)
    }
}

impl Target for Shell {
    /// Each database is made once, wherever its queries stand among the inputs.
    fn call(&mut self, inputs: &[Value], _pace: Pace) -> Result<Vec<Reply>, Halt> {
        let mut replies = Vec::with_capacity(inputs.len());
        let mut databases = Vec::<(Setup, Vec<usize>, Vec<&str>)>::new();
        for (position, input) in inputs.iter().enumerate() {
            let mut answer = Answer::Output(Value::Null);
            match case::read(input) {
                Err(why) => answer = Failure::new(ERROR, Some("target.sql"), why).into(),
                Ok((setup, query)) => match databases.iter_mut().rfind(|(known, ..)| *known == setup) {
                    Some((_, positions, queries)) => {
                        positions.push(position);
                        queries.push(query);
                    }
                    None => databases.push((setup, vec![position], vec![query])),
                },
            }
            replies.push(Reply::from(answer));
        }
        for (setup, positions, queries) in databases {
            for (position, outcome) in positions.into_iter().zip(self.ask(&setup, &queries)?) {
                replies[position].trouble = matches!(outcome, Outcome::Failed(HANG, _)).then_some(Trouble::AtLimit);
                replies[position].answer = match outcome {
                    Outcome::Rows(rows) => Answer::Output(rows),
                    Outcome::Refused(why) => Answer::Rejected(why),
                    Outcome::Failed(_, failure) => Answer::Failed(failure),
                };
            }
        }
        Ok(replies)
    }

    fn as_any(&mut self) -> Option<&mut dyn std::any::Any> {
        Some(self)
    }
}
