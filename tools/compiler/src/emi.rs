//! `c.emi`, equivalence modulo inputs (Le, Afshari and Su, PLDI 2014): code that did not run can be anything.
//!
//! The profile comes from the compiler under test, under each set of flags, as its own macros may decide what runs.

use morphgrid_engine::draws::Draws;
use morphgrid_engine::host::Halt;
use morphgrid_engine::programs::Stop;

use crate::build::{Behaviour, Outcome};
use crate::compiler::Compiler;
use crate::edit::{Edit, applied};
use crate::sites::{Role, Sites, Statement};

/// It comes last, so that the program's own feature macros come before the header.
const RECORDER: &str = r#"
#include <stdio.h>
void morphgrid_hit(int at) {
    static char seen[COUNT];
    if (!seen[at]) { seen[at] = 1; printf("\n@morphgrid %d\n", at); fflush(stdout); }
}
"#;
/// For the probes.
const PATIENCE: u32 = 10;

/// Operators that take the same types.
const KINDRED: [&[&str]; 5] = [&["<", "<=", ">", ">="], &["==", "!="], &["&&", "||"], &["&", "|", "^"], &["<<", ">>"]];

/// By statement, whether it may have run. None if the program does not run with probes.
pub(crate) fn profile(source: &str, sites: &Sites, compiler: &Compiler) -> Result<Option<Vec<bool>>, Halt> {
    let probed = sites.statements.iter().enumerate().filter(|(_, statement)| statement.can_go_in_a_block());
    let probes = Vec::from_iter(probed.map(|(at, it)| Edit::new(&it.span, &format!("{{ morphgrid_hit({at}); @ }}"))));
    let text = applied(source, &probes) + &RECORDER.replace("COUNT", &(sites.statements.len() + 1).to_string());
    let mut has_run = Vec::from_iter(sites.statements.iter().map(|statement| !statement.can_go_in_a_block()));
    for set in 0..compiler.flag_sets.len() {
        let Outcome::Ran(Behaviour { stop: Stop::Exited(_), output }) = compiler.build(&text, set, PATIENCE)? else {
            return Ok(None);
        };
        for at in output.lines().filter_map(|line| line.strip_prefix("@morphgrid ")?.parse::<usize>().ok()) {
            has_run.get_mut(at).into_iter().for_each(|it| *it = true);
        }
    }
    Ok(Some(has_run))
}

pub(crate) fn draw(source: &str, sites: &Sites, has_run: &[bool], count: usize, draws: &mut Draws) -> Vec<Edit> {
    // A jump may enter a statement past its probe, but not past that of the statement after the label.
    let is_dead = |at: usize| {
        let Statement { end, holds, .. } = &sites.statements[at];
        !has_run[at] && (!holds.label || !has_run[at..*end].contains(&true))
    };
    let statements = (0..has_run.len()).filter(|&at| is_dead(at)).map(|at| &sites.statements[at]);
    let statements = Vec::from_iter(statements.filter(|it| !it.holds.label && &source[it.span.clone()] != ";"));
    let parts = sites.parts.iter().filter(|part| is_dead(part.statement));
    let parts = Vec::from_iter(parts.filter(|it| matches!(it.role, Role::Condition | Role::Constant | Role::Operator)));
    let edits = (0..count).filter_map(|_| {
        if parts.is_empty() || draws.index(2) == 0 {
            let statement = statements.get(draws.index(statements.len().max(1)))?;
            let forms = [";", ";", ";", "{ for (;;) { @ } }", "{ if (morphgrid_zero) { @ } }"];
            return Some(Edit::new(&statement.span, forms[draws.index(forms.len())]));
        }
        let part = parts[draws.index(parts.len())];
        let forms = match part.role {
            Role::Condition => &["(!(@))", "(0)", "(1)"],
            Role::Constant => &["1", "2", "7", "31"][..],
            _ => KINDRED.iter().find(|operators| operators.contains(&&source[part.span.clone()]))?,
        };
        let forms = Vec::from_iter(forms.iter().filter(|form| **form != &source[part.span.clone()]));
        Some(Edit::new(&part.span, forms[draws.index(forms.len())]))
    });
    edits.collect()
}
