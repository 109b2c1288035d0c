//! How the truth of a formula follows that of each of its terms.

use super::{Form, Kind, Script, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Polarity {
    /// No assertion depends on it: it is in a pattern, or in a definition that nothing uses.
    Unused,
    /// Making it true in more cases makes the formula true in no fewer.
    Positive,
    Negative,
    Both,
}

impl Polarity {
    pub(crate) fn flipped(self) -> Self {
        match self {
            Self::Positive => Self::Negative,
            Self::Negative => Self::Positive,
            other => other,
        }
    }

    pub(crate) fn is_pure(self) -> bool {
        matches!(self, Self::Positive | Self::Negative)
    }

    fn add(&mut self, other: Self) {
        *self = if *self == Self::Unused || *self == other { other } else { Self::Both };
    }
}

impl Script {
    /// By term. One that a name stands for has the polarities of all of that name's uses, which come after it.
    pub(super) fn polarities(&self) -> Vec<Polarity> {
        let mut all = vec![Polarity::Unused; self.terms.len()];
        self.commands.iter().filter_map(|it| it.term).for_each(|term| all[term as usize] = Polarity::Positive);
        self.recursive_bodies.iter().for_each(|&body| all[body as usize] = Polarity::Both);
        // For the conditions that `condition_in` finds, in place of what their `ite` would hand down.
        let mut is_settled = vec![false; self.terms.len()];
        for (position, term) in self.terms.iter().enumerate().rev() {
            let (own, arguments) = (all[position], self.positions_of_arguments(term));
            if own == Polarity::Unused {
                continue;
            }
            if let Form::Variable(Some(meant)) | Form::Call(Some(meant)) = term.form {
                all[meant as usize].add(own);
            }
            if let Some((condition, agrees)) = self.condition_in(term) {
                all[condition].add(if agrees { own } else { own.flipped() });
                is_settled[condition] = true;
            }
            // Only Boolean terms are ever pure, so an `ite` of another sort hands down `Both`.
            for (place, &argument) in arguments.iter().enumerate().filter(|(_, it)| !is_settled[**it as usize]) {
                all[argument as usize].add(match term.form {
                    Form::Wrapper | Form::Operator("and" | "or") => own,
                    Form::Match | Form::Operator("ite") if place > 0 => own,
                    Form::Operator("=>") if place + 1 == arguments.len() => own,
                    Form::Operator("=>" | "not") => own.flipped(),
                    _ => Polarity::Both,
                });
            }
        }
        all
    }

    /// Translators of programs write a condition P as `(= (ite P 1 0) 1)`, and its opposite with a 0 at the end.
    fn condition_in(&self, term: &Term) -> Option<(usize, bool)> {
        let (Form::Operator("="), &[choice, wanted]) = (term.form, self.positions_of_arguments(term)) else {
            return None;
        };
        let choice = &self.terms[choice as usize];
        let (Form::Operator("ite"), &[condition, yes, no]) = (choice.form, self.positions_of_arguments(choice)) else {
            return None;
        };
        let number = |position: u32| {
            let node = self.node(&self.terms[position as usize]);
            (node.kind() == Kind::Numeral).then(|| node.text().trim_start_matches('0'))
        };
        let (yes, no, wanted) = (number(yes)?, number(no)?, number(wanted)?);
        (yes != no && (wanted == yes || wanted == no)).then_some((condition as usize, wanted == yes))
    }
}
