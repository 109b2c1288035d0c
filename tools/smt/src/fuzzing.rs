//! What `fuzz/` checks of this crate's readers.

#![allow(clippy::duplicate_mod, reason = "a second copy reaches private readers without making them public")]

#[allow(dead_code, reason = "only its reader is called")]
#[path = "solver/reply.rs"]
mod reply;

use morphgrid_engine::programs::Heard;

use crate::language::spelling::Escapes;
use crate::language::{Kind, Tree};
use crate::model::{Model, Validity};
use crate::seeds::Seed;
use crate::solver::Outcome;

/// What is printed can be read again, and means the same.
pub fn script(text: &str) {
    let Ok(seed) = Seed::read(None, text) else { return };
    seed.half();
    seed.skeleton();
    let printed = seed.printed(seed.declared);
    let again = Seed::read(None, &printed).unwrap_or_else(|why| panic!("{why}\n{printed}"));
    assert_eq!((&again.formula.logic, again.declared), (&seed.formula.logic, seed.declared));
    assert_eq!(again.formula.assertions().count(), seed.formula.assertions().count());
    if let (Some(before), Some(after), false) = (truth(text), truth(&printed), text.contains("check-sat-assuming")) {
        assert_eq!(before, after, "{printed}");
    }
}

/// If it needs no model.
fn truth(script: &str) -> Option<bool> {
    let tree = Tree::read(script).unwrap();
    let commands = Vec::from_iter(tree.roots().take_while(|it| !matches!(it.head(), Some("check-sat" | "exit"))));
    match Model::read("", Escapes::Standard)?.check(&commands, Escapes::of(&tree)) {
        Validity::Valid => Some(true),
        Validity::Invalid(_) => Some(false),
        Validity::Unknown => None,
    }
}

/// Neither has had its sorts checked, as with a formula that an expression has made.
pub fn model(formula: &str, model: &str) {
    let Ok(tree) = Tree::read(formula) else { return };
    let commands = Vec::from_iter(tree.roots());
    for escapes in [Escapes::Standard, Escapes::Old] {
        for codes in tree.atoms().filter(|it| it.kind() == Kind::Text).map(|it| escapes.decode(it.text())) {
            assert!(escapes.encode(&codes).is_none_or(|literal| escapes.decode(&literal) == codes));
        }
    }
    if let Some(model) = Model::read(model, Escapes::of(&tree)) {
        model.check(&commands, Escapes::of(&tree));
        Tree::read(model.as_assertions(&commands)).unwrap();
    }
}

/// An answer counts only if the solver wrote it on a line of its own.
pub fn solver_reply(heard: &Heard) {
    let has = |answer| heard.output.lines().any(|line| line.trim() == answer);
    match reply::read(heard, &["3".into()]) {
        reply::Said::Sat(rest) => assert!(has("sat") && heard.output.ends_with(&rest)),
        reply::Said::Other(outcome) => assert!(outcome != Outcome::Unsat || has("unsat")),
    }
}
