//! Finds out how a solver spells string operators and escapes, by asking it when a formula first needs that.

use std::borrow::Cow;

use morphgrid_engine::host::Halt;

use super::channel::{Channel, Process};
use super::reply::Said;
use crate::language::spelling::{Escapes, RENAMED, is_plain};
use crate::language::{Kind, Tree, spliced};

#[derive(Default)]
pub(super) struct Dialect {
    names: [Option<&'static str>; RENAMED.len()],
    escapes: Option<Escapes>,
}

impl Dialect {
    /// None if the solver cannot be given one of the strings.
    pub(super) fn spell<'t>(
        &mut self,
        text: &'t str,
        escapes: Escapes,
        channel: &mut Channel,
    ) -> Result<Option<Cow<'t, str>>, Halt> {
        let may_differ = ["str.", "re.", "\""].iter().any(|part| text.contains(part));
        let Some(tree) = may_differ.then(|| Tree::read(text).ok()).flatten() else { return Ok(Some(text.into())) };
        let mut edits = Vec::new();
        for atom in tree.atoms() {
            let written = atom.text();
            if let Some(at) = RENAMED.iter().position(|(standard, old, _)| [*standard, *old].contains(&written)) {
                edits.push((atom.span(), self.name(at, channel)?.to_owned()));
            } else if atom.kind() == Kind::Text && !is_plain(written) {
                let Some(literal) = self.escapes(channel)?.encode(&escapes.decode(written)) else { return Ok(None) };
                edits.push((atom.span(), literal));
            }
        }
        Ok(Some(spliced(text, edits).into()))
    }

    fn name(&mut self, position: usize, channel: &mut Channel) -> Result<&'static str, Halt> {
        let (standard, old, truth) = RENAMED[position];
        if self.names[position].is_none() {
            let mut knows = |name| holds(&truth.replace('@', name), channel);
            self.names[position] = Some(if !knows(standard)? && knows(old)? { old } else { standard });
        }
        Ok(self.names[position].unwrap_or(standard))
    }

    pub(super) fn escapes(&mut self, channel: &mut Channel) -> Result<Escapes, Halt> {
        if self.escapes.is_none() {
            let is_old = !holds(r#"(= "\u{41}" "A")"#, channel)? && holds(r#"(= "\x41" "A")"#, channel)?;
            self.escapes = Some(if is_old { Escapes::Old } else { Escapes::Standard });
        }
        Ok(self.escapes.unwrap_or(Escapes::Standard))
    }
}

fn holds(truth: &str, channel: &mut Channel) -> Result<bool, Halt> {
    Ok(matches!(channel.ask(&format!("(set-logic QF_SLIA)\n(assert {truth})\n"), false, Process::Fresh)?, Said::Sat(_)))
}
