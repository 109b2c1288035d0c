//! Compiles a campaign's script and expressions into one frozen module.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use starlark::environment::Module;
use starlark::eval::Evaluator;
use starlark::values::OwnedFrozenValue;

use super::builtins::GLOBALS;
use super::shortcut::Shortcut;
use super::syntax::{self, Script};
use super::{Body, Compiled, MAX_POLLS, Parts, RUNAWAY, Setting, hook, rewrite};
use crate::campaign::{Campaign, Code, Expression};
use crate::hash;
use crate::host::{Evaluation, Halt, Host, Warden};
use crate::problem::Placed;

/// Each piece of code that Starlark takes costs as much as all the names that it has so far.
const DEFINED_TOGETHER: usize = 500;

pub(crate) struct Program(HashMap<String, Compiled>);

impl Program {
    pub(crate) fn compile(campaign: &Campaign, setting: &Arc<Setting>, host: &mut dyn Host) -> Result<Self, Halt> {
        let script = campaign
            .script
            .as_ref()
            .map(|path| Script::parse(&path.value, setting.files.read_text(path)?).map_err(Halt::from))
            .transpose()?;
        let mut compiled = read_starlark(campaign, script, setting, host.warden())?;
        for (expression, function) in campaign.hooks() {
            let reads = hook::describe(expression, function, host)?;
            compiled.push(Parts {
                key: expression.key.clone(),
                text: expression.text(),
                reads,
                shortcut: None,
                body: Body::Hook(function.value.to_string()),
            });
        }
        Ok(Self(compiled.into_iter().map(|parts| (parts.key.clone(), Compiled(Arc::new(parts)))).collect()))
    }

    /// `expression` must be the campaign's.
    pub(crate) fn get(&self, expression: &Expression) -> Compiled {
        self.0[&expression.key].clone()
    }
}

fn read_starlark(
    campaign: &Campaign,
    script: Option<Script>,
    setting: &Arc<Setting>,
    warden: &dyn Warden,
) -> Result<Vec<Parts>, Halt> {
    let (mut read, mut definitions) = (Vec::new(), Vec::new());
    for expression in campaign.expressions() {
        let Code::Starlark(text) = &expression.code else { continue };
        let reads = syntax::names_read(expression, text, script.as_ref())?;
        let parameters: Vec<_> = reads.iter().map(|(name, _)| name.as_str()).collect();
        let value = format!("{} = lambda {}: ({}\n)\n", name_at(read.len()), parameters.join(", "), text.value);
        definitions.push(Placed { value, place: text.place.clone() });
        read.push((expression, Shortcut::of(&text.value, &reads, script.as_ref()), reads));
    }
    let functions = Arc::new(Functions { script, definitions, compiled: OnceLock::new() });
    // A mistake must show now. What has a shortcut has none, and may never need Starlark.
    if functions.script.is_some() || read.iter().any(|(_, shortcut, _)| shortcut.is_none()) {
        functions.compiled(warden)?;
    }
    let parts = read.into_iter().enumerate().map(|(position, (expression, shortcut, reads))| Parts {
        key: expression.key.clone(),
        text: expression.text(),
        shortcut,
        reads,
        body: Body::Starlark(functions.clone(), position, setting.clone()),
    });
    Ok(parts.collect())
}

fn name_at(position: usize) -> String {
    format!("_expression_{position}")
}

/// One for each expression in Starlark.
pub(super) struct Functions {
    script: Option<Script>,
    definitions: Vec<Placed<String>>,
    compiled: OnceLock<Result<Vec<OwnedFrozenValue>, Halt>>,
}

impl Functions {
    pub(super) fn compiled(&self, warden: &dyn Warden) -> Result<&[OwnedFrozenValue], Halt> {
        self.compiled.get_or_init(|| self.compile(warden)).as_deref().map_err(Halt::clone)
    }

    /// Starlark works out constant parts while it compiles, even `"x" * 2000000000` in a branch that only
    /// one group takes. If that brought a process down, the next leaves all arithmetic to run time.
    fn compile(&self, warden: &dyn Warden) -> Result<Vec<OwnedFrozenValue>, Halt> {
        for fold_constants in [true, false] {
            if warden.enter(Evaluation { index: u64::MAX, key: hash::fold(0, fold_constants.into()) }) {
                let compiled = Module::with_temp_heap(|module| self.compile_into(module, fold_constants));
                warden.leave();
                return compiled;
            }
        }
        Err(Halt::Unusable(format!("the campaign's script cannot be loaded: {RUNAWAY}")))
    }

    fn compile_into(&self, module: Module<'_>, fold_constants: bool) -> Result<Vec<OwnedFrozenValue>, Halt> {
        let polls = Cell::new(0);
        let mut evaluator = Evaluator::new(&module);
        evaluator.set_check_cancelled(Box::new(|| polls.replace(polls.get() + 1) > MAX_POLLS));
        let mut define = |name: &str, code: String| {
            evaluator.eval_module(rewrite::module(name, code, fold_constants)?, &GLOBALS).map(drop)
        };
        if let Some(script) = &self.script {
            define(script.name(), script.text().to_owned()).map_err(|error| match polls.get() {
                ..=MAX_POLLS => script.problem(&error),
                _ => script.problem(&error).help(RUNAWAY),
            })?;
        }
        for together in self.definitions.chunks(DEFINED_TOGETHER) {
            if define(syntax::EXPRESSION_FILE, together.iter().map(|code| code.value.as_str()).collect()).is_err() {
                // Only one at a time shows which is wrong.
                for Placed { value: code, place } in together {
                    define(syntax::EXPRESSION_FILE, code.clone())
                        .map_err(|error| place.problem(syntax::explain(&error)))?;
                }
            }
        }
        drop(evaluator);
        let frozen = module
            .freeze()
            .map_err(|error| Halt::Unusable(format!("the campaign's script cannot be loaded: {error:?}")))?;
        let function = |position| frozen.get_any_visibility(&name_at(position)).map(|(function, _)| function);
        (0..self.definitions.len()).map(|at| function(at).map_err(|error| Halt::Machine(error.to_string()))).collect()
    }
}
