//! What coverage probes stand for. A tally holds only their numbers.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileMap {
    /// As the campaign would write it.
    pub path: String,
    pub statements: Vec<Statement>,
    pub branches: Vec<Branch>,
    /// Whether [`Branch::to`] numbers the branches of a line, as gcov does.
    #[serde(default)]
    pub numbers_branches: bool,
}

/// A logical line, which may span several physical ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    pub first: u32,
    pub last: u32,
    pub probe: u32,
    /// False for a line that coverage leaves out, though a mutant may still lie on it.
    pub counted: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    pub from: u32,
    /// A line, or the negated first line of the function that the branch leaves.
    pub to: i32,
    /// Any one of these takes the branch. With none, the source says to count it as taken.
    pub probes: Vec<u32>,
}

impl FileMap {
    pub fn probe_at(&self, line: u32) -> Option<u32> {
        self.statements
            .iter()
            .find(|statement| (statement.first..=statement.last).contains(&line))
            .map(|statement| statement.probe)
    }
}
