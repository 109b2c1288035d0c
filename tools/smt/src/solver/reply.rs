//! Reads what a solver has printed, and how it has ended.

use morphgrid_engine::programs::{Heard, Stop};
use morphgrid_engine::text::{clipped, without_numbers};

use super::Outcome;
use crate::model::Validity;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Said {
    /// With all that follows, which holds the model if one was asked for.
    Sat(String),
    Other(Outcome),
}

impl Said {
    pub(super) fn is_a_refusal(&self) -> bool {
        matches!(self, Self::Other(Outcome::Refused(_)))
    }
}

const TIMEOUT: &str = "timeout";
const OUT_OF_MEMORY: &str = "out of memory";

pub(super) fn has_an_answer(output: &str) -> bool {
    output.lines().any(|line| matches!(line.trim(), "sat" | "unsat" | "unknown"))
}

pub(super) fn read(Heard { output, stop, complaints }: &Heard, rejects: &[String]) -> Said {
    let mut rest = output.as_str();
    // z3 goes on after an error, and its answer is then for another formula. So the first of the two counts.
    let first = output.split_inclusive('\n').find_map(|line| {
        rest = &rest[line.len()..];
        // cvc5 may give its reason.
        Some(if line.starts_with("unknown (") { "unknown" } else { line.trim() })
            .filter(|it| matches!(*it, "sat" | "unsat" | "unknown" | TIMEOUT) || it.starts_with("(error"))
    });
    // A model may quote any words.
    let own_words = || {
        output
            .lines()
            .filter(|line| !line.starts_with([' ', '(']) || line.starts_with("(error"))
            .chain(complaints.lines())
    };
    let mentions = |words: &[&str]| own_words().any(|line| words.iter().any(|it| line.contains(it)));
    let has_died = match stop {
        None | Some(Stop::Exited(0)) => false,
        // As SAT solvers do.
        Some(Stop::Exited(10 | 20)) => first.is_none(),
        // Solvers exit with 1 after an error, such as being asked for the model of an unsat formula.
        Some(Stop::Exited(1)) => !mentions(&["(error"]),
        Some(_) => true,
    };
    Said::Other(match (first, stop) {
        (_, Some(stop @ Stop::Exited(code))) if rejects.contains(&code.to_string()) => {
            Outcome::Refused(stop.to_string())
        }
        (Some(TIMEOUT), _) | (_, Some(Stop::OutOfTime)) => Outcome::AtLimit(TIMEOUT),
        (_, Some(_)) if mentions(&["interrupted by timeout"]) => Outcome::AtLimit(TIMEOUT),
        (_, Some(Stop::OutOfMemory)) => Outcome::AtLimit(OUT_OF_MEMORY),
        (_, Some(_)) if mentions(&[OUT_OF_MEMORY, "std::bad_alloc"]) => Outcome::AtLimit(OUT_OF_MEMORY),
        _ if mentions(&["an invalid model was generated"]) => {
            Outcome::Sat(Validity::Invalid("the solver's own check finds the model invalid".into()))
        }
        (_, Some(stop)) if has_died => crash(&stop.to_string(), output, complaints),
        (Some("sat"), _) => return Said::Sat(rest.into()),
        (Some("unsat"), _) => Outcome::Unsat,
        (Some("unknown"), _) => Outcome::Unknown,
        (Some(error), _) => Outcome::Refused(format!("the solver refuses it: {}", gist(error))),
        (None, _) => crash("no answer", output, complaints),
    })
}

/// Without its position, so that skips of one cause are counted together.
fn gist(error: &str) -> String {
    let message = error.trim_start_matches("(error").trim_end_matches(')').trim().trim_matches('"');
    let is_a_position =
        |part: &&str| part.starts_with("line ") || part.contains("<stdin>") || part.contains("formula.smt2");
    let parts: Vec<_> = message.split(": ").filter(|part| !is_a_position(part) && *part != "Parse Error").collect();
    clipped(&without_numbers(&parts.join(": ")), 80)
}

fn crash(how: &str, output: &str, complaints: &str) -> Outcome {
    let said = format!("{}\n{}", clipped(output.trim(), 1_000), complaints.trim());
    let cause = source_line(&said).map_or_else(|| how.to_owned(), |place| format!("{how} at {place}"));
    Outcome::Crashed { cause, message: format!("ended with {how}\n{}", said.trim()).trim_end().into() }
}

/// The first place in the solver's own code that it names, as in `dir/file.cpp:12` or `File: file.cpp Line: 12`.
fn source_line(said: &str) -> Option<String> {
    let mut words =
        said.split(|letter: char| letter.is_whitespace() || ":/()".contains(letter)).filter(|it| !it.is_empty());
    let file =
        words.find(|word| [".cpp", ".cc", ".c", ".h", ".hpp", ".rs", ".java"].iter().any(|it| word.ends_with(it)))?;
    let line = words.take(2).find(|word| word.parse::<u32>().is_ok());
    Some(line.map_or_else(|| file.to_owned(), |line| format!("{file}:{line}")))
}
