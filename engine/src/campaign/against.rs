//! `[target] against`: other programs that must answer as the target does.

use super::target::{COMMON_KEYS, DRIVEN, KEYS_OF_SOME_KINDS, KINDS};
use super::{Code, Entry, Expression, Table, TargetKind, TargetSpec};
use crate::group::Name;
use crate::problem::{Placed, Problem};

const MAX_RIVALS: usize = 16;

#[derive(Clone, Debug)]
pub struct Against {
    /// Each with its name in findings. Never empty.
    pub rivals: Vec<(String, TargetSpec)>,
    pub agree: Expression,
}

impl Against {
    pub(super) fn read(table: &Table, target: &TargetSpec) -> Result<Option<Self>, Problem> {
        let Some(against) = table.get("against") else {
            let stray = table.get("agree").map(|agree| agree.key.place.problem("`agree` needs `against`"));
            return stray.map_or(Ok(None), |problem| Err(problem.help("name the programs that are to agree")));
        };
        let entries = against.list().unwrap_or(std::slice::from_ref(against));
        if !(1..=MAX_RIVALS).contains(&entries.len()) {
            return Err(against.must_be(&format!("a list of 1 to {MAX_RIVALS} targets")));
        }
        let rivals = entries.iter().map(|entry| Ok((name(entry), TargetSpec::read(&described(entry, table)?)?)));
        let scope = [("x", Name::X), ("ours", Name::Fx), ("theirs", Name::Fy)];
        let (key, scope) = ("target.agree".into(), scope.map(|(spelling, name)| (spelling.into(), name)).into());
        let agree = match table.get("agree") {
            Some(entry) => Expression::read(entry, key, scope)?,
            None => {
                let test = if matches!(target.kind, TargetKind::Network(_)) { "same_label" } else { "close" };
                let code = Placed { value: format!("{test}(ours, theirs)"), place: against.key.place.clone() };
                Expression { key, code: Code::Starlark(code), scope: scope.into() }
            }
        };
        Ok(Some(Self { rivals: rivals.collect::<Result<_, Problem>>()?, agree }))
    }
}

fn name(entry: &Entry) -> String {
    let words = entry.strings().map(|words| words.into_iter().map(|word| word.value).collect::<Vec<_>>());
    words
        .map_or_else(|_| entry.place().text().split_whitespace().collect::<Vec<_>>().join(" "), |words| words.join(" "))
}

/// A rival has the target's keys, but for those that it gives itself and those that do not fit its kind.
fn described(rival: &Entry, target: &Table) -> Result<Table, Problem> {
    let kind_of = |table: &Table| Ok::<_, Problem>(table.one_of(&KINDS)?.map(|entry| entry.key.value.clone()));
    let target_kind = kind_of(target)?.unwrap_or_default();
    if rival.string().is_ok() && target.get(&target_kind).is_some_and(|argv| argv.list().is_ok()) {
        return Err(rival
            .must_be("a list of lists")
            .help(r#"each is a program and its arguments: [["a"], ["b", "-x"]]"#));
    }
    let own = rival.table().cloned().unwrap_or_else(|_| rival.alone_under(&target_kind));
    if let Some(shared) = ["build", "requirements", "cores", "against", "agree"].iter().find_map(|key| own.get(key)) {
        let problem = shared.key.place.problem(format!("`{}` holds for all targets at once", shared.key.value));
        return Err(problem.help("move it up into [target]"));
    }
    let mut left_out = vec!["against", "agree", "quantize"];
    if let Some(kind) = kind_of(&own)? {
        let unfit = KEYS_OF_SOME_KINDS.iter().filter(|(_, owners)| !owners.contains(&kind.as_str()));
        left_out.extend(KINDS.into_iter().chain(unfit.map(|(key, _)| *key)));
        // These two mean one thing for a network, and another for a function or a command.
        left_out.extend(["batch", "output"].into_iter().filter(|_| kind != target_kind));
        if kind != target_kind && DRIVEN.contains(&target_kind.as_str()) {
            let keys = target.entries().iter().map(|entry| entry.key.value.as_str());
            left_out.extend(keys.filter(|key| !COMMON_KEYS.contains(key)));
        }
    }
    let mut table = target.without(&left_out);
    table.overlay(own);
    Ok(table)
}
