//! Expressions, in Starlark or as Python hooks, evaluated a batch of groups at a time.

mod bridge;
mod builtins;
mod hook;
mod library;
mod math;
mod numbers;
mod printing;
mod program;
mod random;
mod rewrite;
mod shortcut;
mod statistics;
mod syntax;
mod tensor;

use std::cell::Cell;
use std::sync::Arc;

use starlark::environment::Module;
use starlark::eval::Evaluator;
use starlark::values::{OwnedFrozenValue, Value as Star};

pub use bridge::Local;
pub use library::{Builtin, Call, Setting, install};
pub(crate) use program::Program;
pub use syntax::check;
pub(crate) use syntax::is_identifier;

use crate::finding::{ERROR, Failure};
use crate::group::{Binding, Group, Name};
use crate::hash;
use crate::host::{Evaluation, Halt, Host, Warden};
use crate::value::Value;

/// The message for an evaluation that was stopped, by whichever limit.
pub(crate) const RUNAWAY: &str =
    "it went past the limits of an expression: 50 million steps, 10 s of CPU time, or 512 MiB of memory";

/// Starlark asks whether to stop once in 1,000 loop turns and calls.
const MAX_POLLS: u32 = 50_000;

/// A heap is never collected, so it is replaced once it holds this many bytes, which still fit
/// the processor's cache.
const HEAP_RENEWAL: usize = 256 << 10;

#[derive(Clone)]
pub(crate) struct Compiled(Arc<Parts>);

struct Parts {
    key: String,
    text: String,
    /// The names that it reads, in the order of its arguments.
    reads: Vec<(String, Name)>,
    shortcut: Option<shortcut::Shortcut>,
    body: Body,
}

enum Body {
    /// By its position among the functions.
    Starlark(Arc<program::Functions>, usize, Arc<Setting>),
    Hook(String),
}

impl Compiled {
    pub(crate) fn reads_source_outputs(&self) -> bool {
        self.0.reads.iter().any(|(_, name)| matches!(name, Name::Fx | Name::Fxs))
    }

    /// Hands `accept` the value for each open group. An error, from either, fails that group alone.
    pub(crate) fn evaluate(
        &self,
        groups: &mut [Group],
        host: &mut dyn Host,
        mut accept: impl FnMut(&mut Group, Local) -> Result<(), String>,
    ) -> Result<(), Halt> {
        let Parts { key, text, reads, shortcut, body } = &*self.0;
        let fail = |group: &mut Group, why| group.fail(Failure::new(ERROR, Some(text), format!("{key}: {why}")));
        // Groups are alike, so once a shortcut gives up on one, the next way takes the rest of the batch.
        let mut done = 0;
        if let Some(formula) = shortcut.as_ref().and_then(|shortcut| shortcut.on_floats.as_ref()) {
            for group in groups.iter_mut() {
                if group.is_open() {
                    let Some(accepted) = formula.evaluate(group, &mut accept) else { break };
                    accepted.unwrap_or_else(|why| fail(group, why));
                }
                done += 1;
            }
        }
        let mut conclude = |group: &mut Group, value: Result<Local, String>| {
            value.and_then(|value| accept(group, value)).unwrap_or_else(|why| fail(group, why));
        };
        let mut open = groups[done..].iter_mut().filter(|group| group.is_open()).peekable();
        while let Some((shortcut, group)) = shortcut.as_ref().zip(open.peek_mut()) {
            let Some(value) = shortcut.evaluate(group) else { break };
            conclude(group, Ok(value));
            open.next();
        }
        match body {
            Body::Hook(function) => hook::evaluate(function, reads, open.collect(), host, conclude)?,
            Body::Starlark(functions, position, setting) => {
                let key = hash::of_bytes(key.as_bytes());
                while open.peek().is_some() {
                    let function = &functions.compiled(host.warden())?[*position];
                    Module::with_temp_heap(|module| {
                        evaluate_on(&module, (function, setting), key, reads, &mut open, host.warden(), &mut conclude)
                    });
                }
            }
        }
        Ok(())
    }
}

/// Evaluates groups until they run out, or `module` is unfit for more.
fn evaluate_on<'g>(
    module: &Module<'_>,
    (function, setting): (&OwnedFrozenValue, &Arc<Setting>),
    key: u64,
    reads: &[(String, Name)],
    groups: &mut impl Iterator<Item = &'g mut Group>,
    warden: &dyn Warden,
    conclude: &mut impl FnMut(&mut Group, Result<Local, String>),
) {
    let function = module.heap().access_owned_frozen_value(function);
    let (stream, polls) = (random::Stream::new(setting.clone()), Cell::new(0));
    let must_stop = || polls.get() > MAX_POLLS || warden.is_over_memory();
    let mut evaluator = Evaluator::new(module);
    evaluator.extra = Some(&stream);
    evaluator.set_check_cancelled(Box::new(|| {
        polls.set(polls.get() + 1);
        must_stop()
    }));
    let (mut arguments, mut unseen_bytes) = (Vec::with_capacity(reads.len()), 0);
    for group in groups {
        if !warden.enter(Evaluation { index: group.index, key: hash::fold(key, group.occasion) }) {
            conclude(group, Err(RUNAWAY.into()));
            continue;
        }
        polls.set(0);
        arguments.clear();
        let bound = reads.iter().try_for_each(|(_, name)| {
            arguments.push(bridge::bind(group.lookup(*name)?, &mut evaluator)?);
            Ok(())
        });
        stream.swap(group);
        let value = bound.and_then(|()| match evaluator.eval_function(function, &arguments, &[]) {
            Ok(value) => bridge::scalar(value)
                .map_or_else(|| capture(value, module, reads, &arguments, group), |scalar| Ok(Local::Plain(scalar))),
            Err(_) if must_stop() => Err(RUNAWAY.into()),
            Err(error) => Err(syntax::explain(&error)),
        });
        stream.swap(group);
        warden.leave();
        let failed = value.is_err();
        // Starlark does not count what a tensor holds, so those that it has made could pile up unseen.
        unseen_bytes += if let Ok(Local::Plain(Value::Tensor(made))) = &value { made.data().len() } else { 0 };
        conclude(group, value);
        if failed
            || module.heap().allocated_bytes() + module.frozen_heap().allocated_bytes() + unseen_bytes > HEAP_RENEWAL
        {
            return;
        }
    }
}

fn capture<'v>(
    value: Star<'v>,
    module: &Module<'v>,
    reads: &[(String, Name)],
    arguments: &[Star<'v>],
    group: &Group,
) -> Result<Local, String> {
    let mut capture = bridge::Capture::new(module.heap());
    for ((_, name), &argument) in reads.iter().zip(arguments) {
        if let Ok(Binding::One(origin)) = group.lookup(*name) {
            capture.knowing(argument, origin);
        }
    }
    capture.of(value)
}
