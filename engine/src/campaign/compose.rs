//! `compose`: relations in a chain, each taking the follow-up of the one before as its source.
//!
//! Only the two ends are run. That takes knowing what the output in between would be, which is read off each `expect`.

use std::sync::Arc;

use super::skim::{bare, has_word, masked, outermost, reads};
use super::{Code, Entry, Expression, Followups, RelationSpec, Written};
use crate::problem::{Placed, Problem};
use crate::value::Tolerance;

const MOST_LINKS: usize = 32;
/// With `fx` and `fy` as their arguments, these hold across a chain if they hold of each link.
const TRANSITIVE: [&str; 4] = ["subset", "same_items", "same_label", "same"];
const DEFAULT_TOLERANCE: Tolerance = Tolerance { relative: 1e-9, absolute: 1e-12 };

#[derive(Clone, Debug)]
pub struct Composite {
    pub links: Vec<Link>,
    /// The link whose `expect` judges the last output, unless all have a prediction.
    pub judge: Option<usize>,
    /// For the last prediction: as strict as the strictest link. None is as strict as `same`.
    pub tolerance: Option<Tolerance>,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub name: String,
    pub written: Arc<Written>,
    /// What its follow-up's output must be.
    pub prediction: Option<Expression>,
}

impl Composite {
    pub(super) fn read(entry: &Entry, others: &[RelationSpec], all: &[Entry]) -> Result<Self, Problem> {
        let names = entry.strings()?;
        if !(1..=MOST_LINKS).contains(&names.len()) {
            return Err(entry.must_be(&format!("a list of 1 to {MOST_LINKS} relations")));
        }
        let (mut links, mut judge, mut tolerance) =
            (Vec::<Link>::new(), None::<usize>, Some(Tolerance { relative: f64::INFINITY, absolute: f64::INFINITY }));
        for (position, Placed { value: name, place }) in names.iter().enumerate() {
            let refuse = |why: &str| place.problem(format!("`{name}` does not compose here, as {why}"));
            let (written, expect) = match others.iter().find(|other| other.name == *name).map(RelationSpec::written) {
                Some(Some(written)) if let Some(expect) = &written.expect => (written, expect),
                None if all.iter().all(|known| known.key.value != *name) => {
                    let known = all.iter().map(|known| known.key.value.as_str());
                    return Err(place.problem(format!("there is no relation `{name}`")).suggest(
                        name,
                        known,
                        "name one of the campaign's",
                    ));
                }
                None => return Err(refuse("it is a composite itself").help("list its parts in its place")),
                Some(_) => return Err(refuse("it has no `expect` of its own").help("leave it out")),
            };
            let is_last = position + 1 == names.len();
            match written.followups {
                _ if written.sources > 1 => return Err(refuse("it takes several sources").help("leave it out")),
                _ if written.samples.is_some() || written.local.is_some() => {
                    return Err(refuse("it judges lists of samples or of ranks").help("leave it out"));
                }
                None => return Err(refuse("it has no follow-up").help("leave it out")),
                Some((Followups::Many, _)) if !is_last || judge.is_some() => {
                    return Err(refuse("it has several follow-ups")
                        .help("only the last link can, after links that say what `fy` is"));
                }
                _ => {}
            }
            let predicted = predicted_by(expect).filter(|_| matches!(written.followups, Some((Followups::One, _))));
            if let Some(earlier) = judge.map(|at| &links[at]) {
                let (theirs, open) = (earlier.written.expect.as_ref().unwrap_or(expect), &earlier.name);
                let is_alike = predicted.as_ref().is_some_and(|it| it.0 == "fx")
                    || is_transitive(expect) && bare(expect).replace(' ', "") == bare(theirs).replace(' ', "");
                let mut making = written.expressions().take_while(|it| it.key != expect.key);
                if making.any(|it| reads(it, &["fx", "fxs"])) || !is_alike || reads(theirs, &["y", "ys"]) {
                    let problem = refuse(&format!("`{open}` before it does not say what the output becomes"));
                    return Err(problem
                        .help(format!("put `{open}` last, or write its `expect` as `fy == …` or `close(fy, …)`")));
                }
            }
            if let Some((_, own)) = &predicted {
                tolerance = tolerance.zip(*own).map(|(a, b)| Tolerance {
                    relative: a.relative.min(b.relative),
                    absolute: a.absolute.min(b.absolute),
                });
            }
            judge = judge.or(predicted.is_none().then_some(position));
            let prediction = predicted.map(|(value, _)| {
                let code = Code::Starlark(Placed { value, place: place.clone() });
                Expression { key: format!("{} (its side without `fy`)", expect.key), code, scope: expect.scope.clone() }
            });
            links.push(Link { name: name.clone(), written: written.clone(), prediction });
        }
        Ok(Self { links, judge, tolerance })
    }

    pub(super) fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.links.iter().flat_map(|link| link.written.expressions().chain(&link.prediction))
    }

    /// What a group's `lets` hold: each link's own, its follow-up, and the output that is expected of that.
    pub(super) fn let_names(&self) -> Vec<String> {
        let names = |link: &Link| {
            let own = link.written.lets.iter().map(|(name, _)| name.as_str()).chain(["y", "expected"]);
            Vec::from_iter(own.map(|name| format!("{}.{name}", link.name)))
        };
        let mut all = Vec::<String>::new();
        for mut name in self.links.iter().flat_map(names) {
            while all.contains(&name) {
                name.push('\'');
            }
            all.push(name);
        }
        all
    }
}

/// From `fy == E`, `same(fy, E)` or `close(fy, E)`, either way round.
fn predicted_by(expect: &Expression) -> Option<(String, Option<Tolerance>)> {
    let text = bare(expect);
    let (test @ ("==" | "same" | "close"), operands) = outermost(&text)? else { return None };
    let (["fy", other, more @ ..] | [other, "fy", more @ ..]) = &operands[..] else { return None };
    let mut tolerance = if test == "close" { DEFAULT_TOLERANCE } else { Tolerance { relative: 0.0, absolute: 0.0 } };
    for (position, argument) in more.iter().enumerate() {
        let (name, number) =
            argument.split_once('=').unwrap_or((if position == 0 { "rel_tol" } else { "abs_tol" }, argument));
        let own = if name.trim() == "rel_tol" { &mut tolerance.relative } else { &mut tolerance.absolute };
        *own = number.trim().parse().unwrap_or(0.0);
    }
    let is_known = !has_word(&masked(other, false), &["fy", "fys"]);
    is_known.then(|| ((*other).to_owned(), (test != "same").then_some(tolerance)))
}

/// As are `fy <= fx`, `subset(fx, fy)` and `len(fy) == len(fx)`.
fn is_transitive(expect: &Expression) -> bool {
    let (text, other_names) =
        (bare(expect), expect.scope.iter().map(|it| it.0.as_str()).filter(|it| !["fx", "fy"].contains(it)));
    let Some((test, operands)) = outermost(&text).filter(|_| !reads(expect, &Vec::from_iter(other_names))) else {
        return false;
    };
    let is_an_order = !test.starts_with(char::is_alphabetic) || TRANSITIVE.contains(&test) || test == "close";
    is_an_order && matches!(&operands[..], [a, b, ..] if a != b && a.replace("fy", "fx") == b.replace("fy", "fx"))
}
