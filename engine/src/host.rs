//! What the engine needs from the thread that it runs on.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::problem::{Place, Problem};
use crate::programs::Programs;
use crate::target::Target;

/// Why a task could not be done. Neither reason is ever a verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Halt {
    /// The campaign is wrong, or its target cannot start.
    Unusable(String),
    /// This machine failed, and another try may go better.
    Machine(String),
}

impl fmt::Display for Halt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Unusable(why) | Self::Machine(why)) = self;
        out.write_str(why)
    }
}

impl std::error::Error for Halt {}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Self::Unusable(problem.to_string())
    }
}

impl From<std::io::Error> for Halt {
    fn from(error: std::io::Error) -> Self {
        Self::Machine(error.to_string())
    }
}

pub trait Host {
    fn warden(&self) -> &dyn Warden;

    /// The interpreter that serves the campaign's Python hooks, in the protocol of `expr/hook.rs`.
    fn hooks(&mut self) -> Result<&mut dyn Target, Halt>;

    /// For a tool whose sources come from a program, which the campaign asks for at `place`.
    fn programs(&self, _place: &Place) -> Result<Box<dyn Programs>, Halt> {
        Err(Halt::Unusable("no program can be started here".into()))
    }

    /// Waits until this task has so many cores to itself, or all that the worker has. It keeps them until it ends.
    fn reserve_cores(&mut self, _cores: u32) -> Result<(), Halt> {
        Ok(())
    }

    /// How many `[target] against` names.
    fn rivals(&self) -> usize {
        0
    }

    /// By its position in `[target] against`.
    fn rival(&mut self, position: usize) -> Result<&mut dyn Target, Halt>;
}

/// One evaluation of one expression, named so that it can be recognised in a later process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Evaluation {
    pub index: u64,
    pub key: u64,
}

/// Watches evaluations that Starlark cannot stop by itself.
///
/// A huge allocation or a deep recursion aborts the whole process. The warden notes which evaluation
/// was under way, and the process that follows refuses that one.
pub trait Warden {
    /// False if this evaluation brought an earlier process down, and must not be tried.
    fn enter(&self, evaluation: Evaluation) -> bool;

    fn leave(&self);

    /// Whether the current evaluation holds more memory than it may.
    fn is_over_memory(&self) -> bool;
}
