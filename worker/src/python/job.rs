//! What a forked Python process is to load, and how long it may take over that.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use morphgrid_engine::campaign::{PythonSpec, TargetSpec};
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Place;
use morphgrid_engine::value::Value;

use super::Interpreter;
use super::session::Calling;
use crate::runner::Variant;
use crate::target::{Limits, Probing, Starter};

const LOAD_LIMIT: Duration = Duration::from_secs(60);
/// Its weights may have to be downloaded.
pub(crate) const LOAD_LIMIT_OF_A_MODEL: Duration = Duration::from_secs(15 * 60);
const FOR_A_MISSING_MODULE: &str =
    r#"put a module of your own beside the campaign file, and name a library in [target]: requirements = ["NAME"]"#;

/// Functions of the harness that are called as a target is.
#[derive(Clone, Copy)]
pub(crate) enum Service {
    Hooks,
    Analysis,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Original,
    Mutant,
    Service,
}

pub(crate) struct Job {
    interpreter: Arc<Interpreter>,
    role: Role,
    /// The fields of the harness's `job`.
    fields: Vec<(&'static str, Value)>,
    limits: Limits,
    rejects: Vec<String>,
    place: Option<Place>,
    is_a_tools: bool,
}

fn path(path: &Path) -> Value {
    (*path.to_string_lossy()).into()
}

impl Job {
    pub(crate) fn target(
        interpreter: Arc<Interpreter>,
        spec: &TargetSpec,
        python: &PythonSpec,
        variant: &Variant,
        probing: Probing<'_>,
        variables: &[(String, OsString)],
    ) -> Self {
        let in_variant = |file: &str| path(&variant.root.join(file));
        let role = if matches!(probing, Probing::Mutant(_)) { Role::Mutant } else { Role::Original };
        let mut job = Self::new(interpreter, role, &python.function.value.to_string(), variant, Limits::of(spec));
        job.set("spread", Value::Bool(python.spread));
        job.set("batch", Value::Bool(python.batch));
        job.set("rejects", spec.rejects.iter().map(|name| name.as_str().into()).collect());
        job.set("memory", spec.memory.map_or(Value::Null, |bytes| i128::from(bytes).into()));
        job.set(
            "variables",
            Value::record(variables.iter().map(|(name, value)| (name.as_str(), path(value.as_ref())))),
        );
        match probing {
            Probing::Coverage(files) | Probing::Reach(files) => {
                job.set("instrument", files.iter().map(|file| in_variant(file)).collect());
                job.set("trace", Value::Bool(!files.is_empty() && matches!(probing, Probing::Reach(_))));
            }
            Probing::Mutant(sources) => {
                job.set("paced", Value::Bool(!sources.is_empty()));
                let sources = sources.into_iter().map(|(file, text)| (in_variant(file), Value::Bytes(text.into())));
                job.set("sources", Value::Dict(sources.collect()));
            }
        }
        Self { rejects: spec.rejects.clone(), place: Some(python.function.place.clone()), ..job }
    }

    /// Its function is what the harness's `function` returns for `setup`.
    pub(crate) fn of_a_tool(
        interpreter: Arc<Interpreter>,
        spec: &TargetSpec,
        (function, setup): (&str, Value),
        variant: &Variant,
        limits: Limits,
    ) -> Self {
        let mut job = Self::new(interpreter, Role::Original, function, variant, limits);
        job.set("setup", setup);
        job.set("rejects", spec.rejects.iter().map(|name| name.as_str().into()).collect());
        let place = spec.function().map(|function| function.place.clone());
        Self { rejects: spec.rejects.clone(), place, is_a_tools: true, ..job }
    }

    /// Likewise, but its calls are as small as the target's own.
    pub(crate) fn around_the_target(
        interpreter: Arc<Interpreter>,
        spec: &TargetSpec,
        wrapper: (&str, Value),
        original: &Variant,
    ) -> Self {
        let mut job =
            Self { is_a_tools: false, ..Self::of_a_tool(interpreter, spec, wrapper, original, Limits::of(spec)) };
        job.set("memory", spec.memory.map_or(Value::Null, |bytes| i128::from(bytes).into()));
        job
    }

    pub(crate) fn for_a_mutant(self) -> Self {
        Self { role: Role::Mutant, ..self }
    }

    pub(crate) fn service(
        interpreter: Arc<Interpreter>,
        spec: &TargetSpec,
        service: Service,
        original: &Variant,
    ) -> Self {
        let (function, least_time) = match service {
            // A target's limit may be set for calls far quicker than a hook's first import.
            Service::Hooks => ("morphgrid_harness.hooks:answer", Duration::from_secs(10)),
            Service::Analysis => ("morphgrid_harness.analysis:answer", LOAD_LIMIT),
        };
        let limits = Limits::of(&TargetSpec { timeout: spec.timeout.max(least_time), memory: None, ..spec.clone() });
        Self::new(interpreter, Role::Service, function, original, limits)
    }

    fn new(interpreter: Arc<Interpreter>, role: Role, function: &str, variant: &Variant, limits: Limits) -> Self {
        let mut fields = vec![
            ("function", function.into()),
            ("root", path(&variant.root)),
            ("folder", path(&variant.folder)),
            ("zygote_root", path(&interpreter.root)),
            ("sources", Value::Dict([].into())),
            ("variables", Value::Dict([].into())),
            ("rejects", Value::List([].into())),
        ];
        fields.extend(
            ["spread", "batch", "memory", "instrument", "trace", "paced", "learn", "setup"]
                .map(|unset| (unset, Value::Null)),
        );
        Self { interpreter, role, fields, limits, rejects: Vec::new(), place: None, is_a_tools: false }
    }

    fn set(&mut self, name: &str, value: Value) {
        self.fields.iter_mut().find(|(known, _)| *known == name).expect("every field has a default").1 = value;
    }
}

impl Starter for Job {
    type Session = Calling;

    fn start(&mut self, alone: bool) -> Result<Calling, Halt> {
        self.set("learn", Value::Bool(self.role == Role::Original && self.interpreter.wants_libraries()));
        // A mutant that loops at load time is not given the full minute.
        let load_limit = match self.interpreter.slowest_load() {
            _ if self.is_a_tools => LOAD_LIMIT_OF_A_MODEL,
            Some(original) if self.role == Role::Mutant => original * 10 + Duration::from_secs(2),
            _ => LOAD_LIMIT,
        };
        let heading = self.place.as_ref().map_or_else(
            || "Python cannot start".to_owned(),
            |place| place.problem("the target cannot be loaded").to_string(),
        );
        let mut session = Calling::fork(&self.interpreter, Value::record(self.fields.clone()), self.limits, alone)?;
        let began = Instant::now();
        let greeting =
            session.await_load(&[], load_limit.max(self.limits.time), &heading).map_err(|halt| match halt {
                // Our own code failing to load says nothing about the campaign, or about a mutant.
                Halt::Unusable(why) if self.role == Role::Service => Halt::Machine(why),
                Halt::Unusable(why) if self.role == Role::Mutant => {
                    Halt::Unusable(why.replacen(&heading, "", 1).trim_start().to_owned())
                }
                Halt::Unusable(why) if !self.is_a_tools && why.contains("ModuleNotFoundError: ") => {
                    Halt::Unusable(format!("{}\n  = help: {FOR_A_MISSING_MODULE}", why.trim_end()))
                }
                other => other,
            })?;
        if self.role == Role::Original {
            self.interpreter.learn(&greeting, began.elapsed());
        }
        Ok(if self.is_a_tools { session.for_large_requests() } else { session })
    }

    fn rejects(&self) -> &[String] {
        &self.rejects
    }
}
