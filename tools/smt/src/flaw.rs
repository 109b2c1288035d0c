//! The ways in which a solver's outcome can be wrong.

use morphgrid_engine::finding::{CRASH, Failure, TIMEOUT};
use morphgrid_engine::group::Verdict;

use crate::language::Status;
use crate::model::Validity;
use crate::solver::{INVALID_MODEL, Outcome, PERFORMANCE, Solver, UNKNOWN};

pub(crate) const SOUNDNESS: &str = "soundness";

#[derive(Clone, Debug)]
pub(crate) struct Flaw {
    pub class: &'static str,
    pub cause: String,
    pub answer: Option<&'static str>,
    pub message: String,
    /// False if the formula has a model after all, so that it was a seed that got the wrong answer.
    pub trusts_the_seeds: bool,
}

impl Flaw {
    pub(crate) fn of(outcome: &Outcome, expected: Option<Status>, solver: &Solver) -> Option<Self> {
        let flaw = |class, cause: &str, answer, message: &str| {
            let message = format!("{} {message}", solver.name);
            Some(Self { class, cause: cause.into(), answer, message, trusts_the_seeds: true })
        };
        match (outcome, expected) {
            (Outcome::Sat(Validity::Valid), Some(Status::Unsat)) => {
                let message = "answers unsat for a seed, and yet finds a true model of this follow-up";
                flaw(SOUNDNESS, "unsat for a sat seed", Some("sat"), message)
                    .map(|it| Self { trusts_the_seeds: false, ..it })
            }
            (Outcome::Sat(_), Some(Status::Unsat)) => {
                flaw(SOUNDNESS, "sat for unsat", Some("sat"), "answers sat, and the formula is unsat")
            }
            (Outcome::Unsat, Some(Status::Sat)) => {
                flaw(SOUNDNESS, "unsat for sat", Some("unsat"), "answers unsat, and the formula is sat")
            }
            (Outcome::Sat(Validity::Invalid(why)), _) => {
                flaw(INVALID_MODEL, "invalid model", Some("sat"), &format!("gives an invalid model: {why}"))
            }
            (Outcome::Unknown, _) if solver.reports(UNKNOWN) => {
                flaw(UNKNOWN, UNKNOWN, Some(UNKNOWN), "answers unknown")
            }
            (Outcome::AtLimit(which), _) if solver.reports(PERFORMANCE) => {
                flaw(PERFORMANCE, which, None, &format!("gives no answer: {which}"))
            }
            (Outcome::Crashed { cause, message }, _) => flaw(CRASH, cause, None, message),
            _ => None,
        }
    }

    /// If one says sat and the other unsat, and no true model shows which is right.
    pub(crate) fn of_disagreement(outcomes: [&Outcome; 2], [first, second]: &[String; 2]) -> Option<Self> {
        let [ours, theirs] = [outcomes[0].status()?.name(), outcomes[1].status()?.name()];
        let message = format!("{first} answers {ours} and {second} answers {theirs}; nothing shows which is right");
        let flaw = Self {
            class: SOUNDNESS,
            cause: "another answer".into(),
            answer: Some(theirs),
            message,
            trusts_the_seeds: true,
        };
        (ours != theirs && !outcomes.contains(&&Outcome::Sat(Validity::Valid))).then_some(flaw)
    }

    /// Whether it is a flaw whatever the formula's answer.
    pub(crate) fn speaks_for_itself(&self) -> bool {
        [CRASH, INVALID_MODEL].contains(&self.class)
    }

    pub(crate) fn verdict(&self, cause: &str) -> Verdict {
        match self.class {
            CRASH => Verdict::Failed(Box::new(Failure::crash(cause, &self.message))),
            PERFORMANCE => Verdict::Failed(Box::new(Failure::new(TIMEOUT, Some(cause), &self.message))),
            _ => Verdict::Violated { cause: Some(cause.into()) },
        }
    }
}
