//! Unoptimised builds with sanitizers, which say how a program must behave, and whether it has the right to expect that.

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::Duration;

use morphgrid_engine::campaign::{DrivenSpec, Entry};
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::{Place, Problem};
use morphgrid_engine::programs::{Programs, Stop};

use crate::build::{Behaviour, Build, Outcome};

const SANITIZERS: [&str; 2] = ["-fsanitize=address,undefined", "-fsanitize=memory"];
const ALARM: i32 = 213;
const OPTIONS: [(&str, &str); 3] = [
    ("ASAN_OPTIONS", "exitcode=213:detect_leaks=0"),
    ("UBSAN_OPTIONS", "exitcode=213"),
    ("MSAN_OPTIONS", "exitcode=213"),
];
/// Sanitizers make a program this many times as slow, at the most.
const SLOWDOWN: u32 = 20;

/// What no sanitizer sees. A reducer would soon make such code.
const STRICT: [&str; 6] =
    ["return-type", "uninitialized", "implicit-function-declaration", "implicit-int", "int-conversion", "format"];

/// Flags that change what a program means, as they start.
const OF_MEANING: &str = "-I -D -U -L -l -std= -ansi -m32 -isystem -include -pthread -fwrapv -fshort- -fpack-struct \
    -funsigned- -fsigned- -fno-unsigned- -fno-signed-char";

/// Under these a compiler may fuse or reorder floating operations. Off x86-64 it may fuse them anyway.
const OF_ROUNDING: [&str; 7] = ["-march=", "-mfma", "-mfpmath", "-m32", "-Ofast", "-ffast-math", "-funsafe-math"];

fn may_round_otherwise(text: &str, command: &[String]) -> bool {
    let has = |flags: &[&str]| command.iter().any(|word| flags.iter().any(|flag| word.starts_with(flag)));
    let may_fuse = (has(&OF_ROUNDING[..2]) || !cfg!(target_arch = "x86_64")) && !has(&["-ffp-contract=off"]);
    (may_fuse || has(&OF_ROUNDING[2..])) && (text.contains("float") || text.contains("double"))
}

pub(crate) fn flags_of_meaning(command: &[String]) -> Vec<String> {
    let is_a_value =
        |at: usize| ["-I", "-D", "-U", "-L", "-l", "-isystem", "-include"].contains(&command[at - 1].as_str());
    let kept = (1..command.len())
        .filter(|&at| is_a_value(at) || OF_MEANING.split_whitespace().any(|it| command[at].starts_with(it)));
    kept.map(|at| command[at].clone()).collect()
}

pub(crate) struct References {
    programs: Arc<dyn Programs>,
    compilers: Vec<Vec<String>>,
    place: Place,
    run_time: Duration,
    /// The commands whose sanitizers work on this machine.
    checks: OnceCell<Vec<Vec<String>>>,
}

impl References {
    pub(crate) fn read(spec: &DrivenSpec, run_time: Duration, programs: Arc<dyn Programs>) -> Result<Self, Problem> {
        let given =
            spec.options.read("reference", |entry| entry.list()?.iter().map(|it| Ok(it.argv()?.value)).collect())?;
        let found = || {
            ["clang", "gcc"]
                .into_iter()
                .filter(|name| programs.find(name).is_some())
                .map(|it| vec![it.into()])
                .collect()
        };
        let place = spec.options.get("reference").map_or(&spec.argv.place, Entry::place).clone();
        let references =
            Self { compilers: given.unwrap_or_else(found), programs, place, run_time, checks: OnceCell::new() };
        if !references.compilers.iter().any(|it| references.programs.find(&it[0]).is_some()) {
            Err(references.lacking())
        } else {
            Ok(references)
        }
    }

    fn lacking(&self) -> Problem {
        let problem = self.place.problem("no compiler here has sanitizers that work, so no finding could be checked");
        problem.help(r#"install gcc or clang with their sanitizers, or name one: reference = [["gcc-12"]]"#)
    }

    fn build(&self, argv: &[String], text: &str) -> Result<Outcome, Halt> {
        Build { programs: &*self.programs, argv, variables: &OPTIONS, run_time: self.run_time * SLOWDOWN, rejects: &[] }
            .run(text)
    }

    pub(crate) fn checks(&self) -> Result<&[Vec<String>], Halt> {
        if self.checks.get().is_none() {
            let mut checks = Vec::new();
            for (compiler, sanitizer) in
                self.compilers.iter().flat_map(|it| SANITIZERS.map(|sanitizer| (it, sanitizer)))
            {
                let flags = ["-O0", sanitizer, "-fno-sanitize-recover=all", "-Werror=sequence-point"];
                let check = [compiler.clone(), flags.map(str::to_owned).into()].concat();
                let outcome = self.build(&check, "int main(void) { return 7; }\n")?;
                checks
                    .extend(matches!(outcome, Outcome::Ran(Behaviour { stop: Stop::Exited(7), .. })).then_some(check));
            }
            let _ = self.checks.set(checks);
        }
        Ok(self.checks.get().filter(|checks| !checks.is_empty()).ok_or_else(|| self.lacking())?)
    }

    /// The one behaviour of two programs, each with the command that it is tested under; or else a reason to skip.
    ///
    /// One reference that tells them apart is enough to skip, as the order of evaluation is a compiler's own choice.
    pub(crate) fn vouch(
        &self,
        pair: [(&str, &[String]); 2],
        is_strict: bool,
    ) -> Result<Result<Behaviour, String>, Halt> {
        if pair.iter().any(|(text, command)| may_round_otherwise(text, command)) {
            return Ok(Err("these flags let floating results differ".into()));
        }
        let (mut vouched, mut doubt) = (None, String::new());
        let pair = pair.map(|(text, command)| (text, flags_of_meaning(command)));
        let strictness =
            Vec::from_iter(STRICT.iter().filter(|_| is_strict).map(|warning| format!("-Werror={warning}")));
        for check in self.checks()? {
            let build =
                |(text, flags): &(&str, Vec<String>)| self.build(&[&check[..], flags, &strictness].concat(), text);
            let first = build(&pair[0])?;
            let second = if pair[0] == pair[1] || !is_clean(&first) { first.clone() } else { build(&pair[1])? };
            match (first, second) {
                (_, Outcome::Ran(Behaviour { stop: Stop::Exited(ALARM), .. })) => {
                    return Ok(Err("a sanitizer finds undefined behaviour".into()));
                }
                (_, Outcome::Refused(why)) if is_strict || why.contains("sequence") => {
                    return Ok(Err(format!("a reference compiler objects: {why}")));
                }
                (_, Outcome::Refused(why)) => doubt = format!("a reference compiler objects: {why}"),
                (Outcome::Ran(first), Outcome::Ran(second))
                    if first == second && matches!(first.stop, Stop::Exited(_)) =>
                {
                    if vouched.replace(first).is_some_and(|other| other != second) {
                        return Ok(Err("its behaviour depends on the compiler".into()));
                    }
                }
                _ => return Ok(Err("a reference compiler does not find the two alike".into())),
            }
        }
        Ok(vouched.ok_or(doubt))
    }
}

fn is_clean(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Ran(Behaviour { stop: Stop::Exited(code), .. }) if *code != ALARM)
}
